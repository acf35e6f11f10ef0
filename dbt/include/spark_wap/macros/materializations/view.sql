{% materialization view, adapter='spark_wap' %}
  {% set relation = this.incorporate(type=adapter.wap.views_as) %}
  {% if _wap_is_spared(relation, compiled_code) %}{{ return({'relations': [relation]}) }}{% endif %}
  {% do _wap_before_build() %}

  {% do _wap_replace_view(relation, compiled_code) %}

  {{ return(_wap_after_build(relation)) }}
{% endmaterialization %}


{#- Under `views_as: table`, the relation is a table. -#}
{% macro _wap_replace_view(relation, query) %}
  {% if relation.is_table %}
    {% do _wap_replace_table(relation, query, sift=false) %}
  {% else %}
    {% do _wap_make_way(relation, query) %}
    {% call statement('main') %}{{ get_create_view_as_sql(relation, query) }}{% endcall %}
  {% endif %}
{% endmacro %}
