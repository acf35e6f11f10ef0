{% materialization table, adapter='spark_wap', supported_languages=['sql', 'python'] %}
  {% set relation = this.incorporate(type='table') %}
  {% set frame = make_temp_relation(relation, '__dbt_frame') %}
  {% do _wap_layout() %}
  {% if _wap_is_spared(relation, compiled_code) %}{{ return({'relations': [relation]}) }}{% endif %}
  {% do _wap_before_build() %}

  {% if model.language == 'python' %}
    {#- dbt runs Python only from a `statement` that the materialization itself calls. -#}
    {% call statement('python', language='python') %}{{ _wap_stage_python(frame, compiled_code) }}{% endcall %}
  {% endif %}
  {% do _wap_bring_up_to_date(relation, 'select * from ' ~ frame if model.language == 'python' else compiled_code) %}

  {{ return(_wap_after_build(relation, is_plain=true)) }}
{% endmaterialization %}
