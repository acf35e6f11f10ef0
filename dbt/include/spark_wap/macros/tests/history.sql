{#- The tests that compare with main, and with earlier publications. -#}

{% test wap_change(model, max_growth=none, max_shrink=none, allow_lost_columns=false, column_name=none) %}
  {% set growth = adapter.wap.quality.number('max_growth', max_growth) if max_growth is not none %}
  {% set shrink = adapter.wap.quality.number('max_shrink', max_shrink, 1) if max_shrink is not none %}
  {% set subject = adapter.wap.quality.subject('wap_change') if execute %}
  {% set before = adapter.wap.published(subject) if execute %}
  select cast(null as string) as problem, 0L as rows_on_main, 0L as rows_now where false
  {% if before %}
    {% for column in ([] if allow_lost_columns else adapter.wap.quality.lost_columns(subject)) %}
      union all select {{ adapter.wap.literal('lost the column ' ~ column) }}, null, null
    {% endfor %}
    {% if growth or shrink %}
      union all select if(rows_now > rows_on_main, 'grew too much', 'shrank too much'), rows_on_main, rows_now
      from (select count(*) as rows_on_main from {{ get_where_subquery(before) }})
      cross join (select count(*) as rows_now from {{ model }})
      where rows_on_main > 0 and (false
        {%- if growth %} or rows_now > (1 + {{ growth }}) * rows_on_main{% endif %}
        {%- if shrink %} or rows_now < (1 - {{ shrink }}) * rows_on_main{% endif %})
    {% endif %}
  {% endif %}
{% endtest %}


{% test wap_anomaly(
  model, metric=none, column_name=none, column=none, sigmas=2, min_history=7, window=30, same_weekday=false, tolerance=0.05,
  other_column=none, incidents=none
) %}
  {% if not execute %}{{ return('select 1') }}{% endif %}
  {% set column = column or column_name %}
  {% set anomaly = adapter.wap.quality.anomaly(
    config.get('where'), metric=metric, column=column, sigmas=sigmas, min_history=min_history, window=window,
    same_weekday=same_weekday, tolerance=tolerance, other_column=other_column, incidents=incidents
  ) %}
  {% set measured %}
    {%- if other_column %}
    {{ adapter.wap.quality.mutual_information(model, column, other_column) }}
    {%- else %}
    select cast({{ _wap_metric_sql(metric, column, anomaly.baseline) }} as double) as value, count(*) as row_count from {{ model }}
    {%- endif %}
  {% endset %}
  {% do anomaly.measure_with(measured) %}
  {% set low, high = anomaly.band or (0, 0) %}
  select * from (
    select {{ adapter.wap.literal(anomaly.expectation.label) }} as metric, value,
      double('{{ low }}') as expected_from, double('{{ high }}') as expected_to
    from ({{ measured }})
  ) where {{ 'value is null or value not between expected_from and expected_to' if anomaly.band else 'false' }}
{% endtest %}


{#- `baseline` is none if the relation is staged, so that main's version can be counted. -#}
{% macro _wap_metric_sql(metric, column, baseline) %}
  {% if metric == 'rows_added' %}
    {% set before = adapter.wap.published(adapter.wap.quality.subject('wap_anomaly')) if baseline is none %}
    {{ return('count(*) - ' ~ ('(select count(*) from ' ~ get_where_subquery(before) ~ ')' if before else baseline or 0)) }}
  {% endif %}
  {{ return({
    'row_count': 'count(*)',
    'null_fraction': 'try_divide(count_if(' ~ column ~ ' is null), count(*))',
    'distinct_count': 'count(distinct ' ~ column ~ ')',
    'mean': 'avg(' ~ column ~ ')',
  }.get(metric) or metric ~ '(' ~ column ~ ')') }}
{% endmacro %}
