{#- Moves the quarantined rows that now pass into the model. Run it with `dbt run-operation`, and then test. -#}
{% macro wap_replay(model) %}
  {% set plan = adapter.wap.quarantine.replay_plan(model) %}
  {% set table, quarantine = plan.relation, plan.quarantine %}
  {% if plan.replaces_groups %}{% do _wap_fill_in_replaces(plan) %}{% endif %}
  {% set waiting, fixed = make_temp_relation(table, '__dbt_waiting'), make_temp_relation(table) %}
  {% set columns = adapter.get_columns_in_relation(quarantine) %}
  {% call statement('replay') %}
    {{ create_temporary_view(waiting, 'select *, struct(*) as dbt_as_held from ' ~ adapter.wap.quarantine.as_it_stands(quarantine)) }}
  {% endcall %}
  {% set shaped = '(' ~ _wap_fitted_sql(table, waiting) ~ ')' %}

  {% set stored = adapter.wap.quarantine.as_it_stands(table) %}
  {% set keys = plan.keys if not plan.replaces_groups else [] %}
  {% set group = _wap_group_sql(plan) if plan.replaces_groups %}
  {% set is_outdated = _wap_exists_sql([group], "(select * from " ~ waiting ~ " where dbt_replaces != '')", ['dbt_replaces']) if group %}
  {% set replaced = is_outdated or (_wap_exists_sql(keys, shaped, keys, _wap_key_equals()) if keys else 'false') %}
  {% set sifting %}
    select *, {{ _wap_failed_tests_sql(plan, '(select * from ' ~ stored ~ ' where not ' ~ replaced ~ ')') }} as dbt_still_failed,
      {{ 'if(' ~ is_outdated ~ ', ' ~ group ~ ', null)' if group else 'cast(null as string)' }} as dbt_outdated,
      {{ 'dbt_replaces is null and ' ~ _wap_replaced_sql(plan, plan.strategy, stored) if group else 'false' }} as dbt_in_doubt
    from {{ shaped }}
  {% endset %}
  {% set sifted = _wap_hold(table, '__dbt_sifted', sifting) %}
  {% set moves = 'size(dbt_still_failed) = 0 and not dbt_in_doubt' %}
  {% set counting %}
    select count_if({{ moves }}) as moved, count_if(not ({{ moves }})) as remaining,
      count_if({{ moves }} and dbt_outdated is not null) as replacing, count_if(size(dbt_still_failed) = 0 and dbt_in_doubt) as in_doubt
    from {{ sifted }}
  {% endset %}
  {% set moved, left, replacing, in_doubt = run_query(counting).rows[0] %}

  {% if moved %}
    {% call statement('replay') %}{{ create_temporary_view(fixed, 'select * from ' ~ sifted ~ ' where ' ~ moves) }}{% endcall %}
    {% if replacing %}
      {% set predicates = plan.config.get('predicates') or plan.config.get('incremental_predicates') if plan.keys %}
      {% call statement('replay') %}
        delete from {{ table }} as DBT_INTERNAL_DEST where {{ _wap_exists_sql([group], fixed, ['dbt_outdated']) }}
        {%- for predicate in _wap_list(predicates) %} and ({{ predicate }}){% endfor %}
      {% endcall %}
    {% endif %}
    {% call statement('replay') %}
      {{ _wap_merge_sql(table, fixed, keys, none, none, plan.config) }};
      insert overwrite {{ quarantine }}
      select {% for column in columns -%}
        {% if column.name == 'dbt_failed_tests' -%}
          dbt_still_failed
        {%- elif column.name == 'dbt_replaces' and replacing -%}
          if({{ _wap_exists_sql(['dbt_replaces'], fixed, ['dbt_outdated']) }}, '', dbt_replaces)
        {%- else -%}
          dbt_as_held.{{ column.quoted }}
        {%- endif %}{{ ', ' if not loop.last }}
      {%- endfor %} from {{ sifted }} where not ({{ moves }})
    {% endcall %}
  {% endif %}
  {% do log('Replayed ' ~ moved ~ ' into ' ~ model ~ '. Still in quarantine: ' ~ left ~ '.', info=true) %}
  {% if in_doubt %}
    {% do adapter.wap.warn_once(
      in_doubt ~ ' of them pass, but have no `dbt_replaces`, so it is not known whether the rows that ' ~ model ~ ' has for their key or '
      ~ "partition are older ones. Delete any that are, run: update " ~ quarantine ~ " set dbt_replaces = '' where dbt_replaces is null, and replay again."
    ) %}
  {% endif %}
{% endmacro %}


{#-
  Rows of release 0.1.0, or of another strategy, have no `dbt_replaces`. Such a row replaces nothing if all the table's rows
  of its key or partition came with it or later. A commit that rewrote files may have copied older rows, and proves nothing.
-#}
{% macro _wap_fill_in_replaces(plan) %}
  {% set table, quarantine, group = plan.relation, plan.quarantine, _wap_group_sql(plan) %}
  {% if 'dbt_replaces' not in adapter.get_columns_in_relation(quarantine) | map(attribute='name') %}
    {% do _wap_alter(quarantine, 'add column dbt_replaces string') %}
  {% endif %}
  {% if not run_query('select 1 from ' ~ quarantine ~ ' where dbt_replaces is null limit 1').rows %}{{ return('') }}{% endif %}
  {% call statement('replay') %}
    merge into {{ quarantine }} using (
      select dbt_group, min(coalesce(committed_at, timestamp_seconds(0))) as dbt_since
      from (select distinct {{ group }} as dbt_group, _file as dbt_file from {{ table }})
      left join (
        select data_file.file_path as dbt_file, committed_at from {{ table }}.entries join {{ table }}.snapshots using (snapshot_id)
        where status < 2 and (summary['deleted-data-files'] is null or summary['replace-partitions'] = 'true')
      ) using (dbt_file)
      group by dbt_group
    ) as dbt_groups on dbt_group = {{ group }}
    when matched and dbt_replaces is null and dbt_since >= dbt_quarantined_at then update set dbt_replaces = ''
  {% endcall %}
{% endmacro %}
