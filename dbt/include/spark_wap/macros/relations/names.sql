{#- dbt-spark has no databases. Here a database is a catalog. -#}
{% macro spark_wap__generate_database_name(custom_database_name=none, node=none) %}
  {{ return(custom_database_name | trim if custom_database_name else target.database) }}
{% endmacro %}


{#- A temporary view has no schema, which also keeps it out of dbt's cache of relations. -#}
{% macro spark_wap__make_temp_relation(base_relation, suffix) %}
  {{ return(api.Relation.create(identifier=base_relation.identifier ~ suffix, type='view').quote(identifier=true)) }}
{% endmacro %}
