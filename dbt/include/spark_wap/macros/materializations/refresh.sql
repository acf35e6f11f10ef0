{#- Makes a table hold what its query gives: from the rows that changed if it can, and else by replacing it. -#}
{% macro _wap_bring_up_to_date(relation, query) %}
  {% set refresh = adapter.wap.refresh.prepare() %}
  {% set response = refresh and adapter.wap.refresh.carry_out(refresh, _wap_write_refresh, relation) %}
  {% if response %}
    {% do store_result('main', response=response) %}
    {% do adapter.wap.refresh.compact(relation) %}
  {% else %}
    {% do _wap_replace_table(relation, query) %}
  {% endif %}
{% endmacro %}


{#- One commit, even of no rows. -#}
{% macro _wap_write_refresh(relation, refresh) %}
  {% set columns = adapter.get_columns_in_relation(relation) | map(attribute='quoted') | list %}
  {% set fresh = _wap_sift_refresh(refresh, columns) %}
  {% set sql %}
    {% if refresh.files %}
      insert into {{ refresh.files }} replace where true
      {{ refresh.keys.rows_of(refresh.files, having=false) }}
      union all
      select {{ columns | join(', ') }} from ({{ fresh }})
    {% elif refresh.replaced %}
      merge into {{ relation }} dbt_table
      using (
        select true as dbt_is_stale{% for column in columns %}, {{ 'null as ' if column not in refresh.keys.columns }}{{ column }}{% endfor %}
        from {{ refresh.keys.view }}
        union all
        select false, {{ columns | join(', ') }} from ({{ fresh }})
      ) dbt_batch
      on dbt_batch.dbt_is_stale and {{ refresh.keys.match('dbt_table', 'dbt_batch') }}
      when matched then delete
      when not matched and not dbt_batch.dbt_is_stale then insert ({{ columns | join(', ') }})
        values ({% for column in columns %}dbt_batch.{{ column }}{{ ', ' if not loop.last }}{% endfor %})
    {% else %}
      insert into {{ relation }} select {{ columns | join(', ') }} from ({{ fresh }})
    {% endif %}
  {% endset %}
  {% do write(sql) %}
  {% set response = adapter.execute(sql)[0] %}
  {#- Spark does not know whose files those were, and may have the table in its cache. -#}
  {% do adapter.execute('refresh table ' ~ relation) if refresh.files %}
  {{ return(response) }}
{% endmacro %}
