{% macro spark_wap__drop_relation(relation) %}
  {% call statement('drop_relation') -%}
    drop {{ 'view' if relation.is_view or (relation.is_temporary and not relation.is_table) else 'table' }} if exists {{ relation.render() }}
  {%- endcall %}
{% endmacro %}
