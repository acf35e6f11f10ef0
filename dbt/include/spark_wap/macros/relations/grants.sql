{% macro spark_wap__apply_grants(relation, grant_config, should_revoke=true) %}
  {% if grant_config %}
    {% do adapter.wap.warn_once(
      '`grants` are not applied: Spark has no way to set the privileges of an Iceberg catalog. Set them in the catalog, or on the warehouse.'
    ) %}
  {% endif %}
{% endmacro %}
