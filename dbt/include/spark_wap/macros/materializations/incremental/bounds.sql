{#-
  A row of the table can match only if its key is within the batch's range, so saying that changes no result, and
  lets Iceberg skip files. Should Spark have to compute the batch anew and get other rows, the merge fails.
-#}
{% macro _wap_bound_merge(arguments) %}
  {% set table = arguments.target_relation %}
  {% set keys = adapter.wap.merges.boundable_keys(table, _wap_keys(arguments.unique_key)) %}
  {% if not keys %}{{ return(arguments) }}{% endif %}
  {% set held = _wap_hold(table, '__dbt_held', 'select * from ' ~ arguments.temp_relation) %}
  {% set ranges = adapter.wap.merges.key_ranges(table, held, keys, 'DBT_INTERNAL_DEST') %}

  {% set bounded = make_temp_relation(table, '__dbt_bounded') %}
  {% set checked %}
    select * from {{ held }} as DBT_INTERNAL_DEST where true
    {% for key, range in ranges.items() %}
      and case when {{ key }} is null or {{ range }} then true
        else raise_error('The batch changed while it was being merged. Run the model again.') end
    {% endfor %}
  {% endset %}
  {% call statement('bound_batch') %}{{ create_temporary_view(bounded, checked) }}{% endcall %}

  {% set predicates = _wap_list(arguments.incremental_predicates) %}
  {% for key, range in ranges.items() %}
    {% do predicates.append(range ~ (' or DBT_INTERNAL_DEST.' ~ key ~ ' is null' if _wap_null_keys_match() else '')) %}
  {% endfor %}
  {{ return(dict(arguments, temp_relation=bounded, incremental_predicates=predicates)) }}
{% endmacro %}
