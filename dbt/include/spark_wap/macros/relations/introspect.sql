{#- dbt-spark's versions of these parse the text of `describe` and `show`. -#}

{% macro spark_wap__get_columns_in_relation(relation) %}
  {{ return(adapter.get_columns_in_relation(relation)) }}
{% endmacro %}


{% macro spark_wap__list_schemas(database) %}
  {{ return(run_query('select schema_name from information_schema.schemata')) }}
{% endmacro %}


{% macro spark_wap__check_schema_exists(information_schema, schema) %}
  {{ return(run_query('select ' ~ (1 if adapter.check_schema_exists(information_schema.database, schema) else 0))) }}
{% endmacro %}


{% macro spark_wap__list_relations_without_caching(schema_relation) %}
  {% set query %}
    select table_catalog as database, table_name as name, table_schema as schema,
      if(table_type = 'VIEW', 'view', 'table') as type
    from information_schema.tables
    where lower(table_schema) = {{ adapter.wap.literal(schema_relation.schema | lower) }}
  {% endset %}
  {{ return(run_query(query)) }}
{% endmacro %}


{#- `explain` reports a faulty query in its rows, and succeeds. -#}
{% macro spark_wap__validate_sql(sql) %}
  {% call statement('validate_sql') %}describe query {{ sql }}{% endcall %}
  {{ return(load_result('validate_sql')) }}
{% endmacro %}
