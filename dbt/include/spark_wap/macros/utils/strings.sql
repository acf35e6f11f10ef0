{#- dbt-spark's ignores the order. Values are joined by a noncharacter first, since one may hold the delimiter. -#}
{% macro spark_wap__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
  {%- if not order_by_clause -%}
    {{ return(dbt.spark__listagg(measure, delimiter_text, none, limit_num)) }}
  {%- endif -%}
  {%- set mark = "'\\uFFFF'" -%}
  {%- set joined -%}
    coalesce(listagg({{ measure }}, {{ mark }}) within group ({{ order_by_clause }}), '')
  {%- endset -%}
  {%- if limit_num -%}
    replace(substring_index({{ joined }}, {{ mark }}, {{ limit_num }}), {{ mark }}, {{ delimiter_text }})
  {%- else -%}
    replace({{ joined }}, {{ mark }}, {{ delimiter_text }})
  {%- endif -%}
{%- endmacro %}


{#- dbt-spark's reads most delimiters as patterns. A missing part stays null as there, so not Spark's own split_part. -#}
{% macro spark_wap__split_part(string_text, delimiter_text, part_number) -%}
  try_element_at(split({{ string_text }}, concat('\\Q', {{ delimiter_text }}, '\\E')), {{ part_number or 1 }})
{%- endmacro %}
