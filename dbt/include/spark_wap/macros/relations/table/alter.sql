{% macro _wap_alter(relation, clause) %}
  {% call statement('alter_table') %}alter table {{ relation.render() }} {{ clause }}{% endcall %}
{% endmacro %}


{% macro _wap_change_columns(relation, changes) %}
  {% for change in changes %}
    {% if change.action == 'add' %}
      {% do _wap_alter(relation, 'add column ' ~ change.sql_path ~ ' ' ~ change.after) %}
    {% elif change.action == 'drop' %}
      {% do _wap_alter(relation, 'drop column ' ~ change.sql_path) %}
    {% else %}
      {% do _wap_alter(relation, 'alter column ' ~ change.sql_path ~ ' type ' ~ change.after) %}
    {% endif %}
  {% endfor %}
{% endmacro %}


{#- Rows that are already written keep their partitions and their order. -#}
{% macro _wap_change_layout(relation, change) %}
  {% if change %}
    {% for term in change.drop_partitions %}
      {% do _wap_alter(relation, 'drop partition field ' ~ term.sql) %}
    {% endfor %}
    {% for term in change.add_partitions %}
      {% do _wap_alter(relation, 'add partition field ' ~ term.sql) %}
    {% endfor %}
    {% if change.order is not none %}
      {% set keys = change.order | map(attribute='sql') | join(', ') %}
      {% do _wap_alter(relation, 'write ordered by ' ~ keys if keys else 'write unordered') %}
    {% endif %}
    {% if change.set_properties %}
      {% do _wap_alter(relation, 'set tblproperties ' ~ _wap_properties_sql(change.set_properties)) %}
    {% endif %}
    {% do _wap_unset_properties(relation, change.unset_properties) %}
  {% endif %}
{% endmacro %}


{% macro _wap_unset_properties(relation, keys) %}
  {% if keys %}
    {% set listed %}{% for key in keys %}{{ adapter.wap.literal(key) }}{{ ', ' if not loop.last }}{% endfor %}{% endset %}
    {% do _wap_alter(relation, 'unset tblproperties if exists (' ~ listed ~ ')') %}
  {% endif %}
{% endmacro %}


{% macro spark_wap__alter_relation_add_remove_columns(relation, add_columns, remove_columns) %}
  {% if add_columns %}
    {% set listed %}{% for column in add_columns %}{{ column.quoted }} {{ column.data_type }}{{ ', ' if not loop.last }}{% endfor %}{% endset %}
    {% do _wap_alter(relation, 'add columns (' ~ listed ~ ')') %}
  {% endif %}
  {% if remove_columns %}
    {% do _wap_alter(relation, 'drop columns (' ~ remove_columns | map(attribute='quoted') | join(', ') ~ ')') %}
  {% endif %}
{% endmacro %}


{#- Under `--empty`, dbt-spark's would name a subquery in place of the table. -#}
{% macro spark_wap__alter_column_type(relation, column_name, new_column_type) %}
  {% do _wap_alter(relation, 'alter column ' ~ column_name ~ ' type ' ~ new_column_type) %}
{% endmacro %}
