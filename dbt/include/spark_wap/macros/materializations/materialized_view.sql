{#- A table with `refresh: auto`. -#}
{% materialization materialized_view, adapter='spark_wap' %}
  {% set relation = this.incorporate(type='table') %}
  {% if _wap_keeps_its_layout(relation) or _wap_is_spared(relation, compiled_code) %}
    {{ return({'relations': [relation]}) }}
  {% endif %}
  {% do _wap_before_build() %}

  {% do _wap_bring_up_to_date(relation, compiled_code) %}

  {{ return(_wap_after_build(relation, is_plain=true)) }}
{% endmaterialization %}


{#- dbt's `on_configuration_change`. -#}
{% macro _wap_keeps_its_layout(relation) %}
  {% set choice = config.get('on_configuration_change') %}
  {% if not adapter.wap.tables.is_reconfigured(relation, _wap_layout()) or choice == 'apply' or should_full_refresh() %}
    {{ return(false) }}
  {% endif %}
  {% set finding = 'Configuration changes were identified and `on_configuration_change` was set to `' ~ choice ~ '` for `' ~ relation ~ '`' %}
  {% do exceptions.raise_fail_fast_error(finding) if choice == 'fail' else exceptions.warn(finding) %}
  {% do store_raw_result(name='main', message='skip ' ~ relation, code='skip', rows_affected='-1') %}
  {{ return(true) }}
{% endmacro %}
