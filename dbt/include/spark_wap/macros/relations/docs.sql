{#- A relation's own comment is one of its properties, and is set with them. -#}
{% macro spark_wap__persist_docs(relation, model, for_relation, for_columns) %}
  {% if for_columns and config.persist_column_docs() and model.columns and not relation.is_view %}
    {% set columns = adapter.wap.tables.documented_columns(relation) %}
    {% set comments = _wap_descriptions(relation, columns | map(attribute='path') | list) %}
    {% set clauses = [] %}
    {% for column in columns if comments.get(column.path | lower, column.comment or '') != (column.comment or '') %}
      {% do clauses.append(column.sql_path ~ ' comment ' ~ adapter.wap.literal(comments[column.path | lower])) %}
    {% endfor %}
    {% for together in clauses | batch(1 if clauses and adapter.wap.is_spark_3() else clauses | length) %}
      {% do _wap_alter(relation, 'alter column ' ~ together | join(', ')) %}
    {% endfor %}
  {% endif %}
{% endmacro %}


{#- The model's column descriptions by lower-case name. dbt warns of those that the relation lacks. -#}
{% macro _wap_descriptions(relation, names) %}
  {% set descriptions = {} %}
  {% for name, column in validate_doc_columns(relation, model.columns, names).items() %}
    {% do descriptions.update({name | lower: column.description}) %}
  {% endfor %}
  {{ return(descriptions) }}
{% endmacro %}
