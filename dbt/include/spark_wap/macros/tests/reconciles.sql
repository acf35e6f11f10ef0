{#- One row for each group and measure on which the two relations differ by more than `tolerance` of the other's. -#}
{% test wap_reconciles(model, to=none, sums=none, group_by=none, count=true, tolerance=0, column_name=none) %}
  {% set groups, totals = _wap_pairs(group_by), _wap_pairs(sums or column_name) %}
  {% do _wap_require('wap_reconciles', '`to`, and `sums` unless `count` is true', to and (totals or count)) %}
  {% set measures = [('count', 'count(*)', 'count(*)')] if count else [] %}
  {% for own, other in totals %}{% do measures.append(('sum of ' ~ own, 'sum(' ~ own ~ ')', 'sum(' ~ other ~ ')')) %}{% endfor %}

  with {% for side, source in [('own', model), ('other', to)] %}{% set position = loop.index %}
    dbt_{{ side }} as (
      select {% for pair in groups %}{{ pair[position - 1] }} as group_{{ loop.index }}, {% endfor %}
        {% for measure in measures %}{{ measure[position] }} as measure_{{ loop.index }}{{ ', ' if not loop.last }}{% endfor %}
      from {{ source }}
      {% if groups %}group by {{ range(1, groups | length + 1) | join(', ') }}{% endif %}
    ){{ ',' if not loop.last }}
  {% endfor %}
  select * from (
    select {% for pair in groups %}coalesce(a.group_{{ loop.index }}, b.group_{{ loop.index }}) as {{ adapter.quote(pair[0] | trim('`')) }}, {% endfor %}
      inline(filter(array({% for measure in measures %}{% set own, other = 'coalesce(a.measure_' ~ loop.index ~ ', 0)', 'coalesce(b.measure_' ~ loop.index ~ ', 0)' %}
        {#- Compared in their own types, so that decimals stay exact. #}
        if({{ own }} != {{ other }} and abs({{ own }} - {{ other }}) > {{ adapter.wap.quality.number('tolerance', tolerance) }} * abs({{ other }}),
          named_struct('measure', {{ adapter.wap.literal(measure[0]) }}, 'value', cast({{ own }} as string), 'expected', cast({{ other }} as string)), null){{ ',' if not loop.last }}
      {% endfor %}), found -> found is not null))
    from dbt_own as a full join dbt_other as b on true{% for pair in groups %} and a.group_{{ loop.index }} <=> b.group_{{ loop.index }}{% endfor %}
  )
{% endtest %}


{#- A name or a list of names that both sides have, or a mapping from this side's to the other's. -#}
{% macro _wap_pairs(given) %}
  {{ return(given.items() | list if given is mapping else zip(_wap_list(given), _wap_list(given)) | list) }}
{% endmacro %}
