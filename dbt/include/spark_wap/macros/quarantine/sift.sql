{#-
  Writes the batch's failing rows to the quarantine table, and returns a query of the others.
  `strategy` is none when the batch is the whole table.
-#}
{% macro _wap_sift(query, strategy=none) %}
  {% set plan = adapter.wap.quarantine.plan() %}
  {% if plan is none %}{{ return(query) }}{% endif %}
  {% set columns = adapter.get_column_schema_from_query(query) | map(attribute='quoted') | join(', ') %}
  {% set batch = '(' ~ query ~ '\n)' %}
  {% set staying = '(select * from ' ~ adapter.wap.quarantine.as_it_stands(plan.relation) ~ ' where not ' ~ _wap_replaced_sql(plan, strategy, batch) ~ ')' if strategy else none %}
  {% set sifted = _wap_hold(plan.relation, '__dbt_sifted', 'select *, ' ~ _wap_failed_tests_sql(plan, staying) ~ ' as dbt_failed_tests from ' ~ batch) %}

  {% set counting %}
    select count(*) as batch, count_if(size(dbt_failed_tests) > 0) as failing
    {%- for rule in plan.rules %}, count_if(array_contains(dbt_failed_tests, {{ adapter.wap.literal(rule.test) }})) as rule_{{ loop.index }}{% endfor %}
    from {{ sifted }}
  {% endset %}
  {% set counts = run_query(counting).rows[0] | list %}
  {% do adapter.wap.quarantine.accept(plan, counts) %}

  {% do _wap_write_quarantine(plan, strategy, batch, sifted, counts[1]) %}
  {{ return('select ' ~ columns ~ ' from ' ~ sifted ~ ' where size(dbt_failed_tests) = 0') }}
{% endmacro %}


{#- An array of the names of the tests that a row fails. `staying` are the stored rows that the batch leaves. -#}
{% macro _wap_failed_tests_sql(plan, staying) %}
  {%- set conditions = {
    'not_null': _wap_fails_not_null, 'accepted_values': _wap_fails_accepted_values, 'relationships': _wap_fails_relationships,
    'wap_complete': _wap_fails_complete, 'wap_range': _wap_fails_range, 'wap_pattern': _wap_fails_pattern,
    'wap_expression': _wap_fails_expression, 'wap_timely': _wap_fails_lag,
  } -%}
  array_compact(array(
  {%- for rule in plan.rules -%}
    {%- set scope = '((' ~ (rule.where or 'true') ~ ') is true)' -%}
    {%- if rule.kind in conditions -%}
      {%- set fails = conditions[rule.kind](**rule.arguments) -%}
    {%- else -%}
      {%- set fails = _wap_fails_unique(scope=scope, staying=staying, nulls_count=rule.kind == 'wap_unique', **rule.arguments) -%}
    {%- endif -%}
    if({{ scope }} and ({{ fails }}), {{ adapter.wap.literal(rule.test) }}, null){{ ', ' if not loop.last }}
  {%- endfor -%}
  ))
{% endmacro %}
