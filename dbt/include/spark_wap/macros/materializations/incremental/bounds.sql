{#-
  A row of the table can match only if its key is within the batch's range, so saying that changes no result, and
  lets Iceberg skip files. Should Spark have to compute the batch anew and get other rows, the merge fails.
-#}
{% macro _wap_bound_merge(arguments) %}
  {% set keys = adapter.wap.merges.boundable_keys(arguments.target_relation, arguments.temp_relation, _wap_list(arguments.unique_key)) %}
  {% if not keys %}{{ return(arguments) }}{% endif %}
  {% set held = _wap_hold(arguments.target_relation, '__dbt_held', 'select * from ' ~ arguments.temp_relation) %}
  {% set extremes %}select {% for key in keys %}min({{ key }}), max({{ key }}){{ ', ' if not loop.last }}{% endfor %} from {{ held }}{% endset %}
  {% set ranges = adapter.wap.merges.key_ranges(keys, extremes) %}

  {% set bounded = make_temp_relation(arguments.target_relation, '__dbt_bounded') %}
  {% set checked %}
    select * from {{ held }} where true
    {% for key, range in ranges.items() %}
      and case when {{ key }} is null or {{ key }} {{ range }} then true
        else raise_error('The batch changed while it was being merged. Run the model again.') end
    {% endfor %}
  {% endset %}
  {% call statement('bound_batch') %}{{ create_temporary_view(bounded, checked) }}{% endcall %}

  {% set predicates = _wap_list(arguments.incremental_predicates) %}
  {% for key, range in ranges.items() %}{% do predicates.append('DBT_INTERNAL_DEST.' ~ key ~ ' ' ~ range) %}{% endfor %}
  {{ return(dict(arguments, temp_relation=bounded, incremental_predicates=predicates)) }}
{% endmacro %}
