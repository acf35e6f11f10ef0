{#- Moves the quarantined rows that now pass into the model. Run it with `dbt run-operation`, and then test. -#}
{% macro wap_replay(model) %}
  {% set plan = adapter.wap.quarantine.replay_plan(model) %}
  {% set table, stored = plan.relation, adapter.wap.quarantine.as_it_stands(plan.quarantine) %}
  {% set keys = _wap_list(plan.config.get('unique_key')) if (plan.config.get('incremental_strategy') or 'merge') == 'merge' else [] %}
  {% set waiting, sifted, mended = make_temp_relation(table, '__dbt_waiting'), make_temp_relation(table, '__dbt_sifted'), make_temp_relation(table) %}
  {% set replaced = _wap_exists_sql(keys, stored, keys) if keys else 'false' %}
  {% set staying = '(select * from ' ~ adapter.wap.quarantine.as_it_stands(table) ~ ' where not ' ~ replaced ~ ')' %}

  {% call statement('replay') %}{{ create_temporary_view(waiting, 'select * from ' ~ stored) }}{% endcall %}
  {% set shaped = '(select ' ~ adapter.wap.tables.projection(table, waiting) | join(', ') ~ ' from ' ~ waiting ~ ')' %}
  {% call statement('replay') %}
    {{ create_temporary_view(sifted, 'select *, ' ~ _wap_failed_tests_sql(plan, staying) ~ ' as dbt_still_failed from ' ~ shaped) }};
    {{ create_temporary_view(mended, 'select * from ' ~ sifted ~ ' where size(dbt_still_failed) = 0') }}
  {% endcall %}
  {% set moved, left = run_query('select count_if(size(dbt_still_failed) = 0) as moved, count_if(size(dbt_still_failed) > 0) as remaining from ' ~ sifted).rows[0] %}

  {% if moved %}
    {% call statement('replay') %}
      {{ _wap_merge_sql(table, mended, keys, none, none, plan.config) }};
      insert overwrite {{ plan.quarantine }} by name
      select {% for column in adapter.get_columns_in_relation(plan.quarantine) -%}
        {{ 'dbt_still_failed as ' if column.name == 'dbt_failed_tests' }}{{ column.quoted }}{{ ', ' if not loop.last }}
      {%- endfor %} from {{ sifted }} where size(dbt_still_failed) > 0
    {% endcall %}
  {% endif %}
  {% do log('Replayed ' ~ moved ~ ' into ' ~ model ~ '. Still in quarantine: ' ~ left ~ '.', info=true) %}
{% endmacro %}
