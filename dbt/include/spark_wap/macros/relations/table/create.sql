{% macro _wap_layout() %}
  {{ return(adapter.wap.tables.layout(config, model.get('description'))) }}
{% endmacro %}


{#- No drop: the table keeps its identity and its snapshots. -#}
{% macro _wap_replace_table(relation, query, sift=true) %}
  {% set query = adapter.wap.bare_query(query) %}
  {% do _wap_make_way(relation, query) %}
  {#- A replace keeps the properties that it leaves out, and they would apply to its own write. -#}
  {% set change = adapter.wap.tables.layout_change(relation, _wap_layout()) %}
  {% if change %}
    {% do _wap_unset_properties(relation, change.unset_properties) %}
  {% endif %}
  {% set kept = _wap_sift(query) if sift else query %}
  {% call statement('main') %}{{ create_table_as(false, relation, kept) }}{% endcall %}
{% endmacro %}


{% macro spark_wap__create_table_as(temporary, relation, compiled_code, language='sql') -%}
  {%- if language == 'python' -%}
    {%- set frame = make_temp_relation(relation, '__dbt_frame') -%}
    {{- _wap_stage_python(frame, compiled_code) -}}
wap_sql({{ create_table_as(temporary, relation, 'select * from ' ~ frame) | tojson }})
  {%- elif temporary -%}
    {{ create_temporary_view(relation.include(database=false, schema=false), compiled_code) }}
  {%- else -%}
    {%- set layout = _wap_layout() -%}
    {%- set properties = layout.creation_properties(_wap_required_columns()) -%}
    create or replace table {{ relation.render() }}
    using iceberg
    {{ options_clause() }}
    {% if layout.partitioning %}partitioned by ({{ layout.partitioning | map(attribute='sql') | join(', ') }}){% endif %}
    {{ location_clause() }}
    {% if properties %}tblproperties {{ _wap_properties_sql(properties) }}{% endif %}
    as
    {{ _wap_contracted(compiled_code) }}
  {%- endif -%}
{%- endmacro %}


{% macro spark_wap__location_clause() %}
  {%- if config.get('location_root') -%}
    location {{ adapter.wap.literal(adapter.wap.tables.location(config.get('location_root'), model['alias'])) }}
  {%- endif -%}
{% endmacro %}


{% macro _wap_properties_sql(properties) -%}
  ({% for key, value in properties.items() %}{{ adapter.wap.literal(key) }} = {{ adapter.wap.literal(value) }}{{ ', ' if not loop.last }}{% endfor %})
{%- endmacro %}
