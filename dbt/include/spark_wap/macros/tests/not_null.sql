{#- dbt's selects the null column alone, from which `dbt-wap failures` could not show which rows failed. -#}
{% macro spark_wap__test_not_null(model, column_name) %}
  select * from {{ model }} where {{ column_name }} is null
{% endmacro %}
