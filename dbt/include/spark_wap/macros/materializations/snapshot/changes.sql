{#-
  One row for each version to close, and one for each to add. The source is read once, and has the table's columns and
  types before it is compared, so that what is compared is what would be stored.
-#}
{% macro spark_wap__snapshot_staging_table(strategy, source_sql, target_relation) %}
  {% set table, names = target_relation, _wap_snapshot_names() %}
  {% set keys = _wap_keys(strategy.unique_key) %}
  {% set stamped = make_temp_relation(table, '__dbt_stamped') %}
  {% set stamping %}
    select *, {{ strategy.updated_at }} as {{ names.dbt_updated_at }}, {{ strategy.scd_id }} as {{ names.dbt_scd_id }} from ({{ source_sql }}
    ) as snapshot_query
  {% endset %}
  {% call statement('stage_batch') %}{{ create_temporary_view(stamped, stamping) }}{% endcall %}
  {% set shaped = '(' ~ _wap_fitted_sql(table, stamped) ~ ')' %}
  {% set columns = adapter.get_columns_in_relation(stamped)[:-2] | map(attribute='quoted') | list %}
  {% do _wap_check_snapshot_zone(table, shaped, keys) %}

  {% set from_type, to_type = adapter.wap.snapshots.type_of(table, names.dbt_valid_from), adapter.wap.snapshots.type_of(table, names.dbt_valid_to) %}
  {% set records_deletions = strategy.hard_deletes in ('invalidate', 'new_record') %}
  {% set holds_times = adapter.wap.snapshots.holds_times(table, names.dbt_valid_from, records_deletions) %}
  {% set now = 'cast(' ~ snapshot_get_time() ~ ' as ' ~ from_type ~ ')' if holds_times else 'dbt_last_start' %}
  {% set has_marks = adapter.wap.snapshots.has_marks(table, stamped, names.dbt_is_deleted) %}
  {% set is_mark = '(' ~ names.dbt_is_deleted ~ " <=> 'True')" if has_marks else 'false' %}

  {#- A null key that matches nothing is known only by its time, which is `dbt_key_0`. -#}
  {% set lacks_key %}false{% for key in keys if not _wap_null_keys_match() %} or ({{ key }}) is null{% endfor %}{% endset %}
  {% set keyed %}
    {{ lacks_key }} as dbt_lacks_key, if({{ lacks_key }}, {{ names.dbt_updated_at }}, null) as dbt_key_0
    {%- for key in keys %}, {{ key }} as dbt_key_{{ loop.index }}{% endfor %}
  {% endset %}
  {% set parts = [] %}
  {% for index in range(keys | length + 1) %}{% do parts.append('dbt_key_' ~ index) %}{% endfor %}
  {% set by_key = 'partition by ' ~ parts | join(', ') %}

  with dbt_stored as (
    select *, {{ keyed }}, {{ is_mark }} as dbt_is_mark, {{ _wap_is_current_sql(table) }} as dbt_is_current from {{ table.render() }}
  ),

  source_data as (
    select *, count(*) over ({{ by_key }}) as dbt_rows_of_key from (select *, {{ keyed }} from {{ shaped }})
  ),

  {#- A first build does not check its keys, so several versions of one may be current. A change closes them all. #}
  snapshotted_data as (
    select * from (
      select *, collect_set({{ names.dbt_scd_id }}) over ({{ by_key }}) as dbt_current_ids,
        row_number() over ({{ by_key }} order by {{ _wap_in_time_order(names.dbt_valid_from, from_type) }} desc) as dbt_age
      from dbt_stored where dbt_is_current and not (dbt_is_mark and dbt_lacks_key)
    ) where dbt_age = 1
  ),

  dbt_changed as (
    select source_data.dbt_rows_of_key is null as dbt_is_gone, source_data.dbt_rows_of_key, source_data.dbt_lacks_key,
      snapshotted_data.dbt_current_ids,
      {%- for column in columns + parts + [names.dbt_updated_at, names.dbt_scd_id] %}
      if(source_data.dbt_rows_of_key is null, snapshotted_data.{{ column }}, source_data.{{ column }}) as {{ column }}{{ ',' if not loop.last }}
      {%- endfor %}
    from source_data {{ 'full' if records_deletions else 'left' }} join snapshotted_data
      on {% for part in parts %}{{ ' and ' if not loop.first }}source_data.{{ part }} <=> snapshotted_data.{{ part }}{% endfor %}
    where case
      when source_data.dbt_rows_of_key is null then not snapshotted_data.dbt_is_mark
      when snapshotted_data.dbt_age is null or snapshotted_data.dbt_is_mark then true
      else not source_data.dbt_lacks_key and ({{ strategy.row_changed }})
    end
  ),

  dbt_history as (
    select {{ parts | join(', ') }}, collect_list({{ names.dbt_scd_id }}) as dbt_used_ids,
      max_by({{ names.dbt_valid_from }}, {{ _wap_in_time_order(names.dbt_valid_from, from_type) }}) filter (where not dbt_is_mark) as dbt_last_start,
      {#- No deletion lies years ahead, so such an end is an earlier `dbt_valid_to_current`. #}
      max_by(if(
        try_cast(string({{ names.dbt_valid_to }}) as timestamp) > current_timestamp() + interval 1 year and {{ names.dbt_valid_to }} != {{ names.dbt_valid_from }},
        string({{ names.dbt_valid_to }}), null
      ), {{ _wap_in_time_order(names.dbt_valid_from, from_type) }}) as dbt_far_end
    from dbt_stored group by {{ parts | join(', ') }}
  ),

  dbt_timed as (
    select dbt_changed.*, dbt_used_ids, dbt_far_end,
      row_number() over (partition by {% for part in parts %}dbt_changed.{{ part }}{{ ', ' if not loop.last }}{% endfor %} order by dbt_is_gone) as dbt_nth,
      {%- set last_start = _wap_in_time_order('dbt_last_start', from_type) %}
      case
        when not dbt_is_gone and (dbt_last_start is null or {{ _wap_in_time_order(names.dbt_updated_at, from_type) }} > {{ last_start }})
          then {{ names.dbt_updated_at }}
        when {{ last_start }} > {{ _wap_in_time_order(now, from_type) }} then dbt_last_start
        else {{ now }}
      end as dbt_start,
      if(dbt_is_gone, {{ snapshot_hash_arguments([names.dbt_scd_id, snapshot_get_time()]) }}, {{ names.dbt_scd_id }}) as dbt_new_id
    from dbt_changed left join dbt_history
      on {% for part in parts %}{{ ' and ' if not loop.first }}dbt_changed.{{ part }} <=> dbt_history.{{ part }}{% endfor %}
  ),

  {#- Under `timestamp`, a source may keep a key's older rows beside its new one. #}
  dbt_steps as (
    select *, explode(concat(
      if(dbt_nth = 1 and dbt_current_ids is not null, dbt_current_ids, array()),
      if(dbt_is_gone and {{ strategy.hard_deletes != 'new_record' }}, array(), array(cast(null as string)))
    )) as dbt_closed_id
    from dbt_timed
    where case
      when dbt_current_ids is null and dbt_far_end is not null then raise_error(concat(
        'The current versions in this snapshot end at ', dbt_far_end, ', which is no longer its `dbt_valid_to_current`, so each key ',
        {{ adapter.wap.literal('would get a second. Restore that setting, or update ' ~ names.dbt_valid_to ~ ' in the table to the new value.') }}
      ))
      when dbt_is_gone or dbt_lacks_key or {{ 'dbt_rows_of_key' if config.get('strategy') == 'check' else 'dbt_nth' }} = 1 then true
      else raise_error(concat(
        'Duplicate unique_key in this snapshot: ',
        {% for key in keys %}{{ adapter.wap.literal(('' if loop.first else ', ') ~ key ~ ' = ') }}, coalesce(cast(dbt_key_{{ loop.index }} as string), 'null'), {% endfor %}
        ' has ', dbt_rows_of_key, ' rows, and only one can be its current version. Select one row for each key.'
      ))
    end
  )

  select case when dbt_closed_id is null then 'insert' when dbt_is_gone then 'delete' else 'update' end as dbt_change_type,
    {{ (columns + parts[1:]) | join(', ') }},
    coalesce(dbt_closed_id, if(
      array_contains(dbt_used_ids, dbt_new_id), {{ snapshot_hash_arguments(['dbt_new_id', 'size(dbt_used_ids)']) }}, dbt_new_id
    )) as {{ names.dbt_scd_id }},
    if(dbt_is_gone, dbt_start, {{ names.dbt_updated_at }}) as {{ names.dbt_updated_at }},
    dbt_start as {{ names.dbt_valid_from }},
    if(dbt_closed_id is null, {{ _wap_open_end_sql(table, to_type) }}, cast(dbt_start as {{ to_type }})) as {{ names.dbt_valid_to }}
    {%- if has_marks %}, if(dbt_is_gone, 'True', 'False') as {{ names.dbt_is_deleted }}{% endif %}
  from dbt_steps
{% endmacro %}


{#- The table's own, if it has one, so that all current versions have the same whichever zone wrote them. -#}
{% macro _wap_open_end_sql(table, type) -%}
  {%- set far = config.get('dbt_valid_to_current') -%}
  coalesce(
    {%- if far and type == 'timestamp' %}(select max({{ _wap_snapshot_names().dbt_valid_to }}) from {{ table.render() }} where {{ _wap_is_current_sql(table) }}), {% endif -%}
    cast({{ far or 'null' }} as {{ type }}))
{%- endmacro %}
