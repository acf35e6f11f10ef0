{#- One row for each group and measure on which the two relations differ by more than `tolerance` of the other's. -#}
{% test wap_reconciles(model, to=none, sums=none, group_by=none, count=true, tolerance=0, column_name=none) %}
  {% set groups, totals = _wap_pairs(group_by), _wap_pairs(sums or column_name) %}
  {% do _wap_require('wap_reconciles', '`to`, and `sums` unless `count` is true', to and (totals or count)) %}
  {% set measures = [('count', 'count(*)', 'count(*)')] if count else [] %}
  {% for own, other in totals %}{% do measures.append(('sum of ' ~ own, _wap_total_sql(own), _wap_total_sql(other))) %}{% endfor %}

  with {% for side, source in [('own', model), ('other', to)] %}{% set position = loop.index %}
    dbt_{{ side }} as (
      select {% for pair in groups %}{{ pair[position - 1] }} as group_{{ loop.index }}, {% endfor %}
        {% for measure in measures %}{{ measure[position] }} as measure_{{ loop.index }}, {% endfor %}true as is_there
      from {{ source }}
      {% if groups %}group by {{ range(1, groups | length + 1) | join(', ') }}{% endif %}
    ){{ ',' if not loop.last }}
  {% endfor %}
  select * from (
    select {% for pair in groups %}coalesce(a.group_{{ loop.index }}, b.group_{{ loop.index }}) as {{ adapter.quote(pair[0] | trim('`')) }}, {% endfor %}
      inline(filter(array({% for measure in measures %}
        {% set own, other = 'if(a.is_there, a.measure_' ~ loop.index ~ ', 0)', 'if(b.is_there, b.measure_' ~ loop.index ~ ', 0)' %}
        {#- Compared in their own types, so that decimals stay exact. Only two finite numbers can agree. #}
        if(abs(double({{ own }})) + abs(double({{ other }})) < double('Infinity')
          and ({{ own }} = {{ other }} or abs({{ own }} - {{ other }}) <= {{ adapter.wap.quality.number('tolerance', tolerance) }} * abs({{ other }})),
          null, named_struct('measure', {{ adapter.wap.literal(measure[0]) }}, 'value', cast({{ own }} as string), 'expected', cast({{ other }} as string))
        ){{ ',' if not loop.last }}
      {% endfor %}), found -> found is not null))
    from dbt_own as a full join dbt_other as b on true{% for pair in groups %} and a.group_{{ loop.index }} <=> b.group_{{ loop.index }}{% endfor %}
  )
{% endtest %}


{#- Null if it is not known: Spark leaves out text that is no number, and makes null of a decimal that overflows. -#}
{% macro _wap_total_sql(column) -%}
  case when count({{ column }}) = 0 then 0 when count({{ column }}) = count(try_cast({{ column }} as double)) then sum({{ column }}) end
{%- endmacro %}


{#- A name or a list of names that both sides have, or a mapping from this side's to the other's. -#}
{% macro _wap_pairs(given) %}
  {{ return(given.items() | list if given is mapping else zip(_wap_list(given), _wap_list(given)) | list) }}
{% endmacro %}
