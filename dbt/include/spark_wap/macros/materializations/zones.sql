{#- Keeps a session's time zone from deciding which rows a write replaces. -#}

{% macro _wap_note_zone(table, zone=none) %}
  {% set zones = adapter.wap.zones %}
  {% set zone = zone or zones.current() %}
  {% if not zones.declared() and zones.recorded(table) != zone %}
    {% do _wap_alter(table, 'set tblproperties ' ~ _wap_properties_sql({zones.property_name: zone})) %}
  {% endif %}
{% endmacro %}


{#- Without `event_time`, the batch replaces partitions. -#}
{% macro _wap_check_zone(table, batch, event_time=none) %}
  {% set zones = adapter.wap.zones %}
  {% if not event_time and not zones.partitions(table) %}{{ return('') }}{% endif %}
  {% set zone = zones.current() %}
  {% set earlier = zones.earlier(table, zone) %}
  {% for each in [zone, earlier] if each and not event_time %}
    {% do _wap_check_cut(table, zones.cut(table, each), batch, zone) %}
  {% endfor %}
  {% if earlier %}{% do zones.accept_move(table, earlier, zone, event_time) %}{% endif %}
  {% do _wap_note_zone(table, zone) %}
{% endmacro %}


{#-
  Iceberg's days are UTC's, and a model's may be the zone's. If the two would replace different rows, neither is chosen.
  A batch that touches more of the zone's days than of UTC's was cut in UTC, so that it may leave a part of a day.
-#}
{% macro _wap_check_cut(stored, cut, batch, session_zone) %}
  {% if cut is none %}{{ return('') }}{% endif %}
  {% set places = 'struct(' ~ cut.in_utc | join(', ') ~ ') as dbt_utc, struct(' ~ cut.in_zone | join(', ') ~ ') as dbt_local' %}
  {% set grouped %}
    select dbt_utc, dbt_local, min(dbt_at) as dbt_first, max(dbt_at) as dbt_last
    from (select {{ places }}, unix_micros({{ cut.column }}) as dbt_at from {{ batch }}) group by 1, 2
  {% endset %}
  {% set touched = _wap_hold(stored, '__dbt_touched', grouped) %}
  {% set first, last, surplus = run_query(
    'select min(dbt_first), max(dbt_last), count(distinct dbt_local) - count(distinct dbt_utc) from ' ~ touched
  ).rows[0] %}
  {% if first is none %}{{ return('') }}{% endif %}

  {% set disputed %}
    select dbt_is_replaced, date_format(dbt_at, 'yyyy-MM-dd HH:mm:ssXXX') as dbt_shown from (
      select dbt_at,
        {{ _wap_exists_sql(['dbt_utc'], touched, ['dbt_utc']) }} as dbt_is_replaced,
        {{ _wap_exists_sql(['dbt_local'], touched, ['dbt_local']) }} as dbt_is_reloaded
      from (
        select {{ places }}, {{ cut.column }} as dbt_at from {{ stored }}
        where {{ cut.column }} between timestamp_micros({{ first | int - cut.reach }}) and timestamp_micros({{ last | int + cut.reach }})
      )
    ) where dbt_is_replaced != dbt_is_reloaded {{ 'and dbt_is_replaced' if surplus > 0 }}
    order by dbt_is_replaced desc limit 1
  {% endset %}
  {% for is_replaced, shown in run_query(disputed).rows %}
    {% do adapter.wap.zones.refuse_cut(stored, cut, session_zone, shown, is_replaced) %}
  {% endfor %}
{% endmacro %}


{#-
  A timestamp that a query makes from a clock's reading is another instant in each zone, and the reverse. Every row would
  seem changed. It shows as a column in which no row is as it was, and some have moved by the gap between the zones.
-#}
{% macro _wap_check_snapshot_zone(table, source, keys) %}
  {% set zone = adapter.wap.zones.current() %}
  {% set earlier = adapter.wap.zones.earlier(table, zone) %}
  {% set times = adapter.get_columns_in_relation(table) | selectattr('dtype', 'in', ['timestamp', 'timestamp_ntz', 'string']) | list if earlier %}
  {% if not times %}{{ return('') }}{% endif %}
  {% set key = 'struct(' ~ keys | join(', ') ~ ') as dbt_key' %}
  {% set shifts %}
    select {% for time in times -%}
      any({{ _wap_unshifted_sql('was', time, earlier) }} = {{ _wap_unshifted_sql('given', time, zone) }})
      and not any(was.{{ time.quoted }} = given.{{ time.quoted }}) as shifted_{{ loop.index }}{{ ', ' if not loop.last }}
    {%- endfor %}
    from (select *, {{ key }} from {{ table.render() }} where {{ _wap_is_current_sql(table) }}) as was
    join (select *, {{ key }} from {{ source }}) as given using (dbt_key)
  {% endset %}
  {% for time, is_shifted in zip(times, run_query(shifts).rows[0]) if is_shifted %}
    {% do adapter.wap.zones.refuse_move(table, earlier, zone, 'That shifts ' ~ time.quoted ~ ', so rows would gain or miss a version.') %}
  {% endfor %}
{% endmacro %}


{#- What the value was made from, if the zone had a part in it. -#}
{% macro _wap_unshifted_sql(alias, column, zone) -%}
  {%- set value = alias ~ '.' ~ column.quoted -%}
  {%- if column.dtype == 'timestamp' -%}
    from_utc_timestamp({{ value }}, {{ adapter.wap.literal(zone) }})
  {%- else -%}
    to_utc_timestamp({{ adapter.wap.zones.instant_in('cast(' ~ value ~ ' as string)') }}, {{ adapter.wap.literal(zone) }})
  {%- endif -%}
{%- endmacro %}
