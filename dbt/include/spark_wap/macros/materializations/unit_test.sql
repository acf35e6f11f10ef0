{% materialization unit, adapter='spark_wap' %}
  {% set response = adapter.wap.reuse.spare(sql, [config.get('expected_rows'), config.get('expected_sql')]) %}
  {% if response is not none %}
    {% do store_result('main', response=response, agate_table=adapter.wap.reuse.no_differences()) %}
    {{ return({'relations': []}) }}
  {% endif %}
  {% do adapter.wap.reuse.examine() %}
  {{ return(materialization_unit_default()) }}
{% endmaterialization %}


{% macro spark_wap__get_unit_test_sql(main_sql, expected_fixture_sql, expected_column_names) %}
  {{ return(dbt.default__get_unit_test_sql(
    adapter.wap.bare_query(main_sql), adapter.wap.bare_query(expected_fixture_sql), expected_column_names
  )) }}
{% endmacro %}


{#-
  A fixture's row as SQL values. It replaces dbt's macro, which is not dispatched and leaves a backslash for Spark
  to read as an escape. The text for a struct, an array or a map is SQL already.
-#}
{% macro format_row(row, column_name_to_data_types) %}
  {% set values = {} %}
  {% for name, value in row.items() %}
    {% set type = column_name_to_data_types.get(name | lower) %}
    {% if type is none %}
      {% do exceptions.raise_compiler_error("Invalid column name: '%s' in unit test fixture for %s.\nIts columns are: %s" % (
        name | lower,
        'expected output' if model.resource_type == 'unit_test' else "'%s'" % model.name,
        column_name_to_data_types | join(', '),
      )) %}
    {% endif %}
    {% set is_text = value is string and not type.lower().startswith(('struct', 'array', 'map')) %}
    {% set sql = 'null' if value is none else adapter.wap.literal(value) if is_text else value %}
    {% do values.update({name | lower: safe_cast(sql, type)}) %}
  {% endfor %}
  {{ return(values) }}
{% endmacro %}
