{% macro spark_wap__drop_relation(relation) %}
  {% call statement('drop_relation') -%}
    drop {{ 'view' if relation.is_temporary or relation.is_view else 'table' }} if exists {{ relation.render() }}
  {%- endcall %}
{% endmacro %}
