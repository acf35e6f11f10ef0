{#- For each row-level test, the condition under which a row fails it. The tests and the quarantine share them. -#}

{% macro _wap_fails_not_null(column_name) -%}
  {{ column_name }} is null
{%- endmacro %}


{% macro _wap_fails_accepted_values(column_name, values, quote=true) -%}
  {%- set mark = "'" if quote else '' -%}
  {{ column_name }} not in ({% for value in values %}{{ mark }}{{ value }}{{ mark }}{{ ', ' if not loop.last }}{% endfor %})
{%- endmacro %}


{% macro _wap_fails_relationships(column_name, to, field) -%}
  {{ column_name }} is not null and not {{ _wap_exists_sql([column_name], to, [field]) }}
{%- endmacro %}


{% macro _wap_fails_unique(column_name=none, columns=none, scope='true', staying=none, nulls_count=true) -%}
  {%- set keys = _wap_test_columns('wap_unique', column_name, columns) -%}
  {{ '' if nulls_count else keys[0] ~ ' is not null and ' }}(count_if({{ scope }}) over (partition by {{ keys | join(', ') }}) > 1
  {%- if staying %} or {{ _wap_exists_sql(keys, '(select * from ' ~ staying ~ ' where ' ~ scope ~ ')', keys, '<=>') }}{% endif %})
{%- endmacro %}


{% macro _wap_fails_complete(column_name=none, columns=none) -%}
  {%- for column in _wap_test_columns('wap_complete', column_name, columns) -%}
    {{ ' or ' if not loop.first }}{{ column }} is null or cast({{ column }} as string) not rlike '(?U)\\S'
  {%- endfor -%}
{%- endmacro %}


{% macro _wap_fails_range(column_name=none, min=none, max=none) -%}
  {%- do _wap_require('wap_range', 'a column, and `min` or `max`', column_name and (min is not none or max is not none)) -%}
  {%- if min is not none %}{{ column_name }} < {{ adapter.wap.quality.limit(min) }}{% endif -%}
  {{ ' or ' if min is not none and max is not none }}
  {%- if max is not none %}{{ column_name }} > {{ adapter.wap.quality.limit(max) }}{% endif -%}
{%- endmacro %}


{% macro _wap_fails_pattern(column_name=none, pattern=none) -%}
  {%- do _wap_require('wap_pattern', 'a column and `pattern`', column_name and pattern is not none) -%}
  cast({{ column_name }} as string) not rlike {{ adapter.wap.literal('\\A(?:' ~ pattern ~ ')\\z') }}
{%- endmacro %}


{% macro _wap_fails_expression(expression=none, column_name=none) -%}
  {%- do _wap_require('wap_expression', '`expression`', expression is not none) -%}
  not ({{ expression }})
{%- endmacro %}


{% macro _wap_fails_lag(column_name=none, since=none, max_lag=none) -%}
  {%- do _wap_require('wap_timely', 'a column, and either `max_age`, or `since` with `max_lag`', column_name and since and max_lag) -%}
  {#- Text that is no time cannot be shown to be timely. -#}
  coalesce(
    cast({{ column_name }} as timestamp) > cast({{ since }} as timestamp) + {{ adapter.wap.quality.interval('max_lag', max_lag) }},
    ({{ column_name }}) is not null and ({{ since }}) is not null
  )
{%- endmacro %}


{#- Whether `source` has a row whose `theirs` equal this row's `own`. They are renamed, so that `own` cannot mean them. -#}
{% macro _wap_exists_sql(own, source, theirs, equals='=') -%}
  exists (select 1 from (select {% for each in theirs %}{{ each }} as dbt_other_{{ loop.index }}{{ ', ' if not loop.last }}{% endfor %} from {{ source }})
  where {% for each in own %}{{ ' and ' if not loop.first }}dbt_other_{{ loop.index }} {{ equals }} ({{ each }}){% endfor %})
{%- endmacro %}


{% macro _wap_test_columns(test, column_name, columns) %}
  {% do _wap_require(test, 'a column, or `columns`', column_name or columns) %}
  {{ return((_wap_list(column_name) + _wap_list(columns)) | unique | list) }}
{% endmacro %}


{% macro _wap_require(test, what, is_given) %}
  {% if not is_given %}{% do exceptions.raise_compiler_error(test ~ ' needs ' ~ what ~ '. Put arguments under `arguments:`, and the test under its column.') %}{% endif %}
{% endmacro %}
