{% macro spark_wap__apply_grants(relation, grant_config, should_revoke=true) %}
  {% if grant_config %}
    {% do adapter.wap.warn_once(
      '`grants` are not applied: a `sql` catalog has no privileges. Control access on the warehouse and the catalog database.'
    ) %}
  {% endif %}
{% endmacro %}
