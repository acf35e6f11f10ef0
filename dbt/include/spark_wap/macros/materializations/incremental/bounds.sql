{#-
  A row of the table can match only if its key is within the batch's range, so saying that changes no result, and
  lets Iceberg skip files. Should Spark have to compute the batch anew and get other rows, the merge fails.
-#}
{% macro _wap_bound_merge(arguments, all_keys) %}
  {% set table = arguments.target_relation %}
  {% set keys = adapter.wap.merges.boundable_keys(table, all_keys) if all_keys else [] %}
  {% if not keys %}{{ return((arguments, false)) }}{% endif %}
  {% set predicates = _wap_list(arguments.incremental_predicates) %}
  {% set is_sole = all_keys | length == 1 and not predicates and not _wap_null_keys_match() %}
  {% set held = _wap_hold(table, '__dbt_held', 'select * from ' ~ arguments.temp_relation) %}
  {% set reach = adapter.wap.merges.reach(table, held, keys, 'DBT_INTERNAL_DEST', is_sole) %}

  {% set bounded = make_temp_relation(table, '__dbt_bounded') %}
  {% set checked %}
    select * from {{ held }} as DBT_INTERNAL_DEST where true
    {% for key, range in reach.ranges.items() %}
      and case when {{ key }} is null or {{ range }} then true
        else raise_error('The batch changed while it was being merged. Run the model again.') end
    {% endfor %}
  {% endset %}
  {% call statement('bound_batch') %}{{ create_temporary_view(bounded, checked) }}{% endcall %}

  {% for key, range in reach.ranges.items() %}
    {% do predicates.append(range ~ (' or DBT_INTERNAL_DEST.' ~ key ~ ' is null' if _wap_null_keys_match() else '')) %}
  {% endfor %}
  {{ return((dict(arguments, temp_relation=bounded, incremental_predicates=predicates), reach.hits_every_file)) }}
{% endmacro %}


{#- Spark first joins the batch to the table to find the files that have a match, which is wasted if all have one. -#}
{% macro _wap_write_batch(sql, hits_every_file) %}
  {% set search = 'set spark.sql.optimizer.runtime.rowLevelOperationGroupFilter.enabled' %}
  {% set is_spared = hits_every_file and run_query(search)[0][1] == 'true' %}
  {% do run_query(search ~ ' = false') if is_spared %}
  {% call statement('main') %}{{ sql }}{% endcall %}
  {% do run_query(search ~ ' = true') if is_spared %}
{% endmacro %}
