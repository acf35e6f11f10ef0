{#- dbt-spark's drops fractions of a second, and takes a millisecond for a microsecond. -#}
{% macro spark_wap__dateadd(datepart, interval, from_date_or_timestamp) -%}
  {%- set part = _wap_date_part(datepart) -%}
  {%- set start = 'cast(' ~ from_date_or_timestamp ~ ' as timestamp)' -%}
  {%- if part.unit == 'microsecond' -%}
    timestamp_micros(unix_micros({{ start }}) + cast(({{ interval }}) * {{ part.size }}L as bigint))
  {%- else -%}
    timestampadd({{ part.unit }}, cast(({{ interval }}) * {{ part.size }} as int), {{ start }})
  {%- endif -%}
{%- endmacro %}


{#- Counts the boundaries crossed, as dbt does elsewhere. dbt-spark's rounds hours and minutes up. -#}
{% macro spark_wap__datediff(first_date, second_date, datepart) -%}
  {%- set part = _wap_date_part(datepart) -%}
  {%- set difference = '(' ~ _wap_parts_since_epoch(second_date, part) ~ ' - ' ~ _wap_parts_since_epoch(first_date, part) ~ ')' -%}
  {{ difference if part.unit == 'microsecond' else 'cast(' ~ difference ~ ' as int)' }}
{%- endmacro %}


{% macro _wap_parts_since_epoch(value, part) -%}
  {%- if part.unit == 'microsecond' -%}
    (unix_micros(date_trunc('{{ part.name }}', cast({{ value }} as timestamp))) div {{ part.size }})
  {%- elif part.unit == 'day' -%}
    {#- dbt's weeks start on Sunday, and day 0 was a Thursday. -#}
    floor((unix_date(cast({{ value }} as date)) + 4) / {{ part.size }})
  {%- else -%}
    ((year(cast({{ value }} as date)) * 12 + month(cast({{ value }} as date)) - 1) div {{ part.size }})
  {%- endif -%}
{%- endmacro %}


{% macro _wap_date_part(datepart) %}
  {% set parts = {
    'year': ('month', 12), 'quarter': ('month', 3), 'month': ('month', 1),
    'week': ('day', 7), 'day': ('day', 1),
    'hour': ('microsecond', 3600000000), 'minute': ('microsecond', 60000000), 'second': ('microsecond', 1000000),
    'millisecond': ('microsecond', 1000), 'microsecond': ('microsecond', 1),
  } %}
  {% set name = datepart | lower %}
  {% if name not in parts %}
    {% do exceptions.raise_compiler_error('Unknown date part `' ~ datepart ~ '`. Use one of: ' ~ parts | join(', ') ~ '.') %}
  {% endif %}
  {{ return({'name': name, 'unit': parts[name][0], 'size': parts[name][1]}) }}
{% endmacro %}
