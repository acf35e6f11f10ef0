{#- A bare `array()` has no element type, and Iceberg cannot store it. -#}
{% macro spark_wap__array_construct(inputs, data_type) -%}
  {%- if inputs -%}
    array({{ inputs | join(', ') }})
  {%- else -%}
    cast(array() as array<{{ data_type }}>)
  {%- endif -%}
{%- endmacro %}
