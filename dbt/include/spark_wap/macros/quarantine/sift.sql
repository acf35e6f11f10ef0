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

  {% do _wap_write_quarantine(plan, strategy, batch, sifted, _wap_count_failing(plan, sifted)) %}
  {{ return('select ' ~ columns ~ ' from ' ~ sifted ~ ' where size(dbt_failed_tests) = 0') }}
{% endmacro %}


{#- The same for a refresh. The quarantine table and `max_fraction` come out as in a full build. -#}
{% macro _wap_sift_refresh(refresh, columns) %}
  {% set plan = adapter.wap.quarantine.plan() %}
  {% if plan is none %}{{ return(refresh.fresh) }}{% endif %}
  {% set listed = columns | join(', ') %}
  {% set rows %}
    select {{ listed }}, {{ _wap_failed_tests_sql(plan, none) }} as dbt_failed_tests from ({{ refresh.fresh }})
    union all
    select {{ listed }}, dbt_failed_tests from {{ adapter.wap.quarantine.as_it_stands(plan.quarantine) }} dbt_held
    {% if refresh.keys %}left anti join {{ refresh.keys.view }} dbt_keys on {{ refresh.keys.match('dbt_held', 'dbt_keys') }}{% endif %}
  {% endset %}
  {% set sifted = _wap_hold(plan.relation, '__dbt_resifted', rows) %}
  {% set staying = run_query('select count(*) from ' ~ plan.relation).rows[0][0] - refresh.replaced %}
  {% do _wap_write_quarantine(plan, none, none, sifted, _wap_count_failing(plan, sifted, staying)) %}
  {{ return('select ' ~ listed ~ ' from ' ~ sifted ~ ' where size(dbt_failed_tests) = 0') }}
{% endmacro %}


{#- It fails if they are too many. `passed` are rows that count for the batch without being in it. -#}
{% macro _wap_count_failing(plan, sifted, passed=0) %}
  {% set counting %}
    select count(*) + {{ passed }} as batch, count_if(size(dbt_failed_tests) > 0) as failing
    {%- for rule in plan.rules %}, count_if(array_contains(dbt_failed_tests, {{ adapter.wap.literal(rule.test) }})) as rule_{{ loop.index }}{% endfor %}
    from {{ sifted }}
  {% endset %}
  {% set counts = run_query(counting).rows[0] | list %}
  {% do adapter.wap.quarantine.accept(plan, counts) %}
  {{ return(counts[1]) }}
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
