{% macro _wap_has_contract() %}
  {{ return(config.get('contract') and config.get('contract').enforced) }}
{% endmacro %}


{% macro _wap_required_columns() %}
  {{ return(adapter.wap.tables.required_columns(model.columns, model.get('constraints') or []) if _wap_has_contract() else []) }}
{% endmacro %}


{#- The query, checked against the model's contract and with its columns in the contract's order. -#}
{% macro _wap_contracted(query) %}
  {% if not _wap_has_contract() %}
    {{ return(query) }}
  {% endif %}
  {% do get_assert_columns_equivalent(query) %}
  {#- Rendered only for dbt's warnings on the constraints that Iceberg does not have. -#}
  {% do get_table_columns_and_constraints() %}
  {{ return(get_select_subquery(adapter.wap.bare_query(query))) }}
{% endmacro %}


{#-
  Iceberg cannot make a column of a filled table `not null`, so until a full refresh a new constraint is
  checked on each batch.
-#}
{% macro _wap_keep_contract(relation, query) %}
  {% if not _wap_has_contract() %}
    {{ return(query) }}
  {% endif %}
  {% set tightened, loosened = adapter.wap.tables.newly_required(relation, _wap_required_columns()) %}
  {% for name in loosened %}
    {% do _wap_alter(relation, 'alter column ' ~ adapter.quote(name) ~ ' drop not null') %}
  {% endfor %}
  select * from ({{ _wap_fenced_sql(query) if tightened else query }}) where true
  {% for name in tightened %}
    and case when {{ adapter.quote(name) }} is not null then true
      else raise_error({{ adapter.wap.literal('The contract says that ' ~ name ~ ' is not null, and the batch has a null.') }}) end
  {% endfor %}
{% endmacro %}


{#- `sql_header` has run by the time a contract is checked, and may not bear running twice. -#}
{% macro spark_wap__get_empty_subquery_sql(select_sql, select_sql_header=none) %}
  {{ return(dbt.default__get_empty_subquery_sql(adapter.wap.bare_query(select_sql))) }}
{% endmacro %}
