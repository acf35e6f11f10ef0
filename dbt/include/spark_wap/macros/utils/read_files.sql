{#- CSV, JSON or Parquet files as a subquery. Further keyword arguments are options of Spark's reader. -#}
{% macro read_files(path, format=none) %}
  {% set options = kwargs %}
  {% if not execute %}{{ return('(select 1)') }}{% endif %}
  {% do _wap_refuse_in_view('read_files') %}
  {% set files = adapter.wap.plan_files(path, format, options) %}
  {% set query -%}
    (select
    {%- for column in files.columns %}
      {{ column.sql }} as {{ adapter.quote(column.name) }}{{ ',' if not loop.last }}
    {%- endfor %}
    from {{ files.source }}{{ ' limit 0' if flags.EMPTY }})
  {%- endset %}
  {{ return(query) }}
{% endmacro %}
