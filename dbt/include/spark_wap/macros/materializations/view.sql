{% materialization view, adapter='spark_wap' %}
  {% set relation = this.incorporate(type='view') %}
  {% do _wap_before_build() %}

  {% do _wap_make_way(relation, compiled_code) %}
  {% call statement('main') %}{{ get_create_view_as_sql(relation, compiled_code) }}{% endcall %}

  {{ return(_wap_after_build(relation)) }}
{% endmaterialization %}
