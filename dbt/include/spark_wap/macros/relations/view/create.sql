{% macro spark_wap__create_view_as(relation, sql) -%}
  {%- set properties = adapter.wap.tables.view_properties(config, model.get('description')) -%}
  {%- if _wap_has_contract() %}{% do get_assert_columns_equivalent(sql) %}{% endif -%}
  create or replace view {{ relation.render() }}
  {% if config.persist_column_docs() and model.columns %}{{ _wap_view_columns_sql(relation, sql) }}{% endif %}
  {% if properties %}tblproperties {{ _wap_properties_sql(properties) }}{% endif %}
  as
  {{ sql }}
{%- endmacro %}


{#- A view's columns take comments only when it is created. -#}
{% macro _wap_view_columns_sql(relation, sql) -%}
  {%- set names = adapter.get_column_schema_from_query(sql) | map(attribute='name') | list -%}
  {%- set comments = _wap_descriptions(relation, names) -%}
  ({% for name in names -%}
    {{ adapter.quote(name) }}{% if comments.get(name | lower) %} comment {{ adapter.wap.literal(comments[name | lower]) }}{% endif %}{{ ', ' if not loop.last }}
  {%- endfor %})
{%- endmacro %}
