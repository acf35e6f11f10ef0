{% test wap_complete(model, column_name=none, columns=none, mostly=none) %}
  {{ _wap_failing_rows_sql(model, _wap_fails_complete(column_name, columns), mostly) }}
{% endtest %}


{% test wap_unique(model, column_name=none, columns=none, mostly=none) %}
  {% set marked = '(select *, ' ~ _wap_fails_unique(column_name, columns) ~ ' as dbt_is_repeated from ' ~ model ~ ')' %}
  {{ _wap_failing_rows_sql(marked, 'dbt_is_repeated is true', mostly) }}
{% endtest %}


{% test wap_range(model, column_name=none, min=none, max=none, mostly=none) %}
  {{ _wap_failing_rows_sql(model, _wap_fails_range(column_name, min, max), mostly) }}
{% endtest %}


{% test wap_pattern(model, column_name=none, pattern=none, mostly=none) %}
  {{ _wap_failing_rows_sql(model, _wap_fails_pattern(column_name, pattern), mostly) }}
{% endtest %}


{% test wap_expression(model, expression=none, column_name=none, mostly=none) %}
  {{ _wap_failing_rows_sql(model, _wap_fails_expression(expression), mostly) }}
{% endtest %}


{% test wap_timely(model, column_name=none, max_age=none, since=none, max_lag=none, mostly=none) %}
  {% if max_age is none %}
    {{ _wap_failing_rows_sql(model, _wap_fails_lag(column_name, since, max_lag), mostly) }}
  {% else %}
    {% do _wap_require('wap_timely', 'a column, and with `max_age` no other argument', column_name and not (since or max_lag or mostly)) %}
    select * from (
      select cast(max({{ column_name }}) as timestamp) as newest,
        current_timestamp() - {{ adapter.wap.quality.interval('max_age', max_age) }} as expected_after
      from {{ model }}
    ) where newest is null or newest < expected_after
  {% endif %}
{% endtest %}


{#-
  With `mostly`, no row fails as long as that share of them passes.
  The array keeps the condition from Iceberg, which would skip a file by bounds that leave its NaNs out.
-#}
{% macro _wap_failing_rows_sql(model, fails, mostly) %}
  select * from {{ model }} where array_contains(array({{ fails }}), true)
  {% if mostly is not none %}
    and (select count_if({{ fails }}) > (1 - {{ adapter.wap.quality.number('mostly', mostly, 1) }}) * count(*) from {{ model }})
  {% endif %}
{% endmacro %}
