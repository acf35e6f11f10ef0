{#- dbt's own snapshot works on Iceberg. dbt-spark's, which would be chosen otherwise, lacks its newer options. -#}
{% materialization snapshot, adapter='spark_wap' %}
  {% do _wap_run_header() %}
  {% set built = dbt.materialization_snapshot_default() %}
  {#- Afterwards, since a new partition or sort column may have arrived with this run. -#}
  {% do _wap_change_layout(this, adapter.wap.tables.layout_change(this, _wap_layout())) %}
  {{ return(built) }}
{% endmaterialization %}


{% macro spark_wap__snapshot_merge_sql(target, source, insert_cols) %}
  {%- set names = config.get('snapshot_table_column_names') or get_snapshot_table_column_names() -%}
  {%- set valid_to = 'DBT_INTERNAL_DEST.' ~ names.dbt_valid_to -%}
  {%- set current = config.get('dbt_valid_to_current') -%}
  merge into {{ target.render() }} as DBT_INTERNAL_DEST
  using (select {{ adapter.wap.tables.projection(target, source) | join(', ') }} from {{ source }}) as DBT_INTERNAL_SOURCE
  on DBT_INTERNAL_SOURCE.{{ names.dbt_scd_id }} = DBT_INTERNAL_DEST.{{ names.dbt_scd_id }}
  when matched
    and DBT_INTERNAL_SOURCE.dbt_change_type != 'insert'
    and ({{ valid_to }} is null{% if current %} or {{ valid_to }} = {{ current }}{% endif %})
    then update set {{ names.dbt_valid_to }} = DBT_INTERNAL_SOURCE.{{ names.dbt_valid_to }}
  when not matched and DBT_INTERNAL_SOURCE.dbt_change_type = 'insert'
    then {{ _wap_insert_clause(target) }}
{% endmacro %}


{% macro spark_wap__create_columns(relation, columns) %}
  {% do alter_relation_add_remove_columns(relation, columns, none) %}
{% endmacro %}
