"""Histories that broke a promise, each as the oracle drew and shrank it, with that promise."""

from tests.oracle.script import (
    Alter,
    ByHand,
    Check,
    Dbt,
    Edit,
    FollowAdvice,
    History,
    Kill,
    Load,
    Maintain,
    Mend,
    Node,
    Publish,
    RemoveOrphans,
    Reset,
    Rewire,
    Schedule,
    Status,
    Undo,
    Upgrade,
    Waive,
)

# Release 0.1.0 fails each of these. `make oracle-released` shows it.
RELEASED = {
    "hook_consumes_rows_lost": (
        "whole",
        History(
            (Node("s", "source"), Node("b", "append", reads=("s",), hook="consume")),
            (Check("t_b", ("b",)),),
            (Load("s", bad=2), Dbt("run"), Dbt("test"), Dbt("run"), Dbt("test")),
        ),
    ),
    "hook_keeps_a_watermark": (
        "whole",
        History(
            (Node("s", "source"), Node("b", "append", reads=("s",), hook="watermark")),
            (Check("t_b", ("b",)),),
            (Load("s", bad=2), Dbt("run"), FollowAdvice()),
        ),
    ),
    "hook_published_alone_by_passing": (
        "whole",
        History(
            (Node("s", "source"), Node("b", "append", reads=("s",), hook="consume")),
            (Check("t_s", ("s",)),),
            (Dbt("build"), Publish(passing=True)),
        ),
    ),
    "backfill_days_dropped": (
        "sound",
        History(
            (Node("b", "append"),),
            (),
            (Dbt("run", branch="task"), Dbt("run", branch="task", breaks="b"), Dbt("run", branch="task")),
        ),
    ),
    "rejected_rows_linger_behind_an_ephemeral_model": (
        "rejected",
        History(
            (Node("s", "source"), Node("stg", "ephemeral", reads=("s",)), Node("fct", "append", reads=("stg",))),
            (Check("t_stg", ("stg",)), Check("t_fct", ("fct",), limit=2)),
            (Load("s", bad=2), Dbt("run"), Dbt("test"), Mend("s"), Dbt("run"), Dbt("test")),
        ),
    ),
    "rejected_rows_linger_behind_a_view": (
        "rejected",
        History(
            (Node("s", "source"), Node("stg", "view", reads=("s",)), Node("fct", "append", reads=("stg",))),
            (Check("t_stg", ("stg",)), Check("t_fct", ("fct",), limit=2)),
            (Load("s", bad=1), Dbt("run", select=("fct+",)), Dbt("test"), Mend("s"), Dbt("run"), Dbt("test")),
        ),
    ),
    "rejected_rows_copied_into_a_model": (
        "rejected",
        History(
            (Node("a", "append"), Node("c", "table", hook="copy", into="a")),
            (Check("t_c", ("c",)),),
            (Dbt("run", bad=2), FollowAdvice()),
        ),
    ),
    "rejected_rows_copied_through_a_view": (
        "rejected",
        History(
            (Node("seed", "seed"), Node("a", "view", reads=("seed",), hook="copy")),
            (Check("t_seed", ("seed",)),),
            (
                Load("seed", bad=1),
                Dbt("seed"),
                Dbt("run"),
                Dbt("test"),
                Load("seed", replace=True),
                Dbt("seed"),
                Dbt("test"),
            ),
        ),
    ),
    "rejected_rows_outlive_their_test": (
        "rejected",
        History(
            (Node("s", "source"), Node("a", "table", reads=("s",)), Node("b", "append", reads=("a",))),
            (Check("t_a", ("a",)),),
            (Load("s", bad=2), Dbt("run"), Dbt("test"), Edit("t_a", None), Dbt("run")),
        ),
    ),
    "source_moves_between_tasks": (
        "vouched",
        History(
            (Node("s", "source"), Node("a", "table", reads=("s",))),
            (Check("t_s", ("s",)),),
            (Dbt("test", branch="task"), Load("s", bad=2), Dbt("run", branch="task"), Publish()),
        ),
    ),
    "retry_reads_untested_source": (
        "vouched",
        History(
            (Node("s", "source"), Node("stg", "ephemeral", reads=("s",)), Node("fct", "table", reads=("stg",))),
            (Check("t_stg", ("stg",)),),
            (Dbt("build", breaks="fct"), Load("s", bad=1), Dbt("retry")),
        ),
    ),
    "test_on_a_view_skipped": (
        "untested",
        History(
            (Node("s2", "source"), Node("a", "table", reads=("s2",)), Node("b", "view", reads=("a",))),
            (Check("t_b", ("b",)),),
            (Load("s2", bad=2), Dbt("run", select=("a",)), Publish()),
        ),
    ),
    "dbt_awaits_and_status_does_not": (
        "one answer",
        History(
            (Node("a", "table"), Node("c", "table", reads=("a",))),
            (Check("t_c", ("c",)),),
            (Dbt("run", select=("a",)), Publish()),
        ),
    ),
    "untested_version_feeds_incremental": (
        "untested",
        History(
            (Node("s", "source"), Node("a", "table", reads=("s",)), Node("b", "append", reads=("a",))),
            (Check("t_a", ("a",)),),
            (Load("s", bad=1), Dbt("run"), Mend("s"), Dbt("run"), Dbt("test")),
        ),
    ),
    "var_changes_test": (
        "untested",
        History(
            (Node("s", "source"), Node("c", "table", reads=("s",))),
            (Check("t_c", ("c",), limit=1, by_var=True),),
            (Load("s", bad=1), Dbt("run", branch="task"), Dbt("test", branch="task"), Edit("t_c", 0), Publish()),
        ),
    ),
    "store_failures_stale": (
        "present",
        History(
            (Node("s", "source"),),
            (Check("t_s", ("s",), stores=True),),
            (Load("s", bad=2), Dbt("test"), Load("s"), Dbt("test")),
        ),
    ),
    "result_selector_publishes_half": (
        "goes on",
        History(
            (Node("a", "table"), Node("b", "table")),
            (),
            (Dbt("build", breaks_late="a"), Dbt("build", select=("result:error+",))),
            end_hook="b",
        ),
    ),
    "seed_then_build": (
        "goes on",
        History(
            (Node("seed", "seed"), Node("a", "table", reads=("seed",))),
            (Check("t_seed", ("seed",)),),
            (Dbt("seed"), Dbt("build", select=("a",))),
        ),
    ),
    "source_on_seed_never_publishes": (
        "publishes",
        History(
            (Node("seed", "seed"), Node("seeded", "source", reads=("seed",))),
            (Check("t_seeded", ("seeded",)),),
            (Dbt("build", select=("seed",)),),
        ),
    ),
    "manual_once_stalls_schedule": (
        "green",
        History((Node("a", "table"),), (Check("t_a", ("a",)),), (Dbt("run", manual=True), Schedule())),
    ),
    "expiry_between_run_and_test": (
        "advice",
        History(
            (Node("b", "append"), Node("c", "table")),
            (Check("t_b", ("b",)),),
            (Dbt("run", at=4, meanwhile=Load("b", then="java")), FollowAdvice()),
        ),
    ),
    "status_after_orphan_removal": (
        "one answer",
        History((Node("a", "table"),), (), (Dbt("test"), ByHand("a"), RemoveOrphans(), Status())),
    ),
    "empty_build_changes_unbranched_schema": (
        "isolated",
        History((Node("d", "table", unbranched=True),), (), (Dbt("build", empty=True),)),
    ),
    "waiver_under_warn_error": (
        "one answer",
        History(
            (Node("s", "source"), Node("a", "table", reads=("s",))),
            (Check("t_a", ("a",), warns=True),),
            (Load("s", bad=2), Dbt("build", warn_error=True), Waive("t_a")),
        ),
    ),
    "append_lost_after_pyicebergs_expiry": (
        "overwritten",
        History(
            (Node("a", "table"), Node("b", "table")),
            (Check("t_a", ("a",)),),
            (Maintain("b", expire="pyiceberg"), Dbt("run"), Load("b", then="pyiceberg"), Dbt("test")),
        ),
    ),
    "identifier_fields_reverted": (
        "overwritten",
        History((Node("b", "table"),), (), (Dbt("build", meanwhile=Alter("b", "identifier")),)),
    ),
    "location_reverted": (
        "overwritten",
        History(
            (Node("s", "source"), Node("b", "snapshot", reads=("s",)), Node("d", "table", reads=("b",))),
            (Check("t_d", ("d",)),),
            (Dbt("snapshot"), Alter("b", "location"), Dbt("test")),
        ),
    ),
    "retention_reverted": (
        "overwritten",
        History(
            (Node("a", "table"), Node("b", "table")),
            (Check("t_a", ("a",)),),
            (Dbt("run"), Alter("b", "retention"), Dbt("test")),
        ),
    ),
    "appends_under_compaction": (
        "faithful",
        History(
            (Node("s", "source"), Node("b", "append", reads=("s",), hook="watermark")),
            (),
            (Dbt("run", branch="task", meanwhile=Maintain("b")), Dbt("run", branch="task"), Publish()),
        ),
    ),
    "colleagues_publication_undone": (
        "own",
        History((Node("a", "table"),), (), (Dbt("build", user=1), Undo()), colleague="schema"),
    ),
    "colleagues_branch_shown": (
        "own",
        History((Node("seed", "table"),), (), (Dbt("build", breaks="seed", user=1), Status()), colleague="schema"),
    ),
    "two_catalogs_on_one_state_database": (
        "isolated",
        History(
            (Node("a", "table"),),
            (),
            (Dbt("run", at=-1, meanwhile=Kill()), Dbt("test", user=1)),
            built=False,
            journalled=True,
            colleague="catalog",
        ),
    ),
    "undo_of_a_format_upgrade": (
        "undo",
        History((Node("a", "table"),), (), (Dbt("build"), Upgrade("a"), Dbt("build"), Undo(), Undo(back=1))),
    ),
}

# These broke the gate that followed.
LATER = {
    "a_waived_test_cannot_read_an_expired_table": History(
        (
            Node("a", "append"),
            Node("b", "table"),
        ),
        (
            Check("t_a", ("a",)),
            Check("t_b", ("b",)),
        ),
        (
            Dbt("run", bad=2),
            Maintain("a", expire="java"),
            Waive("t_a"),
            FollowAdvice(),
        ),
    ),
    "a_replaced_build_has_not_used_up_its_input": History(
        (
            Node("a", "append"),
            Node("c", "table", hook="copy", into="a"),
            Node("d", "table", reads=("a",)),
            Node("e", "append", reads=("d",)),
        ),
        (Check("t_a", ("a",)),),
        (
            Dbt("run", select=("d",), manual=True),
            Schedule(),
        ),
    ),
    "a_promoted_row_came_through_a_view_that_stays_behind": History(
        (
            Node("s", "source"),
            Node("stg", "view", reads=("s",)),
            Node("fct", "table", reads=("stg",)),
        ),
        (Check("t_stg", ("stg",), limit=2),),
        (
            Load("s", bad=1),
            Dbt("build", branch="pr"),
            Dbt("build", exclude=("stg",), manual=True),
            Edit("t_stg", 0),
            Publish(),
        ),
        reuses=True,
        promotes=True,
    ),
    "a_rejection_is_cleared_by_a_test_that_the_publish_runs": History(
        (
            Node("s", "source"),
            Node("c", "append", reads=("s",)),
            Node("d", "view", reads=("c",)),
        ),
        (Check("t_s", ("d", "s")),),
        (
            Load("s", bad=1),
            Dbt("run", branch="task"),
            Mend("s"),
            Dbt("run", branch="task"),
            Dbt("test", branch="task"),
            Dbt("run", select=("c",), branch="task"),
            Publish(),
        ),
    ),
    "manual_branch_in_conflict": History(
        (Node("b", "table"),), (), (Dbt("run", branch="task"), Load("b"), Dbt("test", branch="task"), Publish())
    ),
    "base_files_expired_before_the_test": History(
        (Node("c", "append"),), (Check("t_c", ("c",)),), (Dbt("run"), Load("c", then="java"), FollowAdvice())
    ),
    "view_hook_writes_under_the_view": History(
        (Node("c", "append"), Node("d", "view", reads=("c",), hook="copy", into="c")),
        (Check("t_d", ("d",)),),
        (Dbt("build"),),
    ),
    "conflict_on_stored_failures": History(
        (Node("s", "source"),),
        (Check("t_s", ("s",), stores=True),),
        (Dbt("test", meanwhile=Dbt("build")), Dbt("run"), FollowAdvice()),
    ),
    "bad_row_in_a_staged_upstream": History(
        (Node("s", "source"), Node("c", "table", reads=("s",)), Node("d", "table", reads=("c",))),
        (Check("t_d", ("d",)),),
        (Load("s", bad=1), Dbt("run"), Dbt("test"), FollowAdvice()),
    ),
    "test_of_what_was_set_aside": History(
        (Node("seed", "seed"), Node("fct", "table")),
        (Check("t_seed", ("seed",)), Check("t_fct", ("fct", "seed"))),
        (Dbt("seed"), Dbt("run"), Dbt("test", select=("fct+",)), Dbt("run"), FollowAdvice()),
    ),
    "test_of_a_source_that_was_set_aside": History(
        (
            Node("s", "source"),
            Node("seed", "seed"),
            Node("stg", "table", reads=("seed",)),
            Node("d", "append", reads=("s",), hook="consume"),
        ),
        (Check("t_s", ("s",)), Check("t_seed", ("seed",))),
        (Load("seed", bad=1), Dbt("seed"), Dbt("run"), Dbt("test"), Dbt("seed"), FollowAdvice()),
    ),
    "hook_empties_a_tested_source": History(
        (Node("s", "source"), Node("a", "append", reads=("s",), hook="consume")),
        (Check("t_s", ("s",)),),
        (Dbt("build", select=("a",)),),
    ),
    "hook_fills_a_tested_model": History(
        (Node("a", "append"), Node("c", "table", reads=("a",), hook="pre-copy", into="a")),
        (Check("t_a", ("a",)),),
        (Dbt("build", select=("c",)),),
    ),
    "failed_source_test_edited": History(
        (Node("s", "source"), Node("a", "table", reads=("s",))),
        (Check("t_s", ("s",)),),
        (Load("s", bad=2), Dbt("test"), Edit("t_s", 1), Dbt("run")),
    ),
    "orphans_removed_and_main_moved": History(
        (Node("s", "source"), Node("a", "append", reads=("s",), hook="consume")),
        (),
        (Dbt("run", branch="task"), RemoveOrphans(), Load("s"), Publish()),
    ),
    "view_read_before_and_after_a_hook": History(
        (
            Node("b", "append"),
            Node("c", "view", reads=("b",)),
            Node("d", "table", reads=("c",), hook="pre-copy", into="b"),
        ),
        (Check("t_c", ("c",)),),
        (Dbt("run"), Dbt("test")),
    ),
    "view_when_reads_are_unseen": History(
        (Node("s", "source"), Node("stg", "view", reads=("s",)), Node("fct", "table", reads=("stg",))),
        (Check("t_stg", ("stg",)),),
        (Dbt("build"),),
        sight="nothing",
    ),
    "run_hook_reads_staged_work": History(
        (Node("stg", "table"), Node("fct", "table")),
        (Check("t_stg", ("stg",)),),
        (Dbt("run"), Dbt("build", select=("stg",))),
        end_hook="fct",
    ),
    "build_takes_up_a_delete_without_its_load": History(
        (Node("s", "source"), Node("b", "append", reads=("s",))),
        (Check("t_b", ("b",)),),
        (Load("s"), Dbt("run"), Dbt("build")),
        end_hook="s",
    ),
    "rollback_to_a_waived_version": History(
        (Node("s", "source"), Node("a", "append", reads=("s",))),
        (Check("t_a", ("a",)),),
        (Load("s", bad=2), Dbt("run"), Waive("t_a"), Dbt("run"), FollowAdvice()),
    ),
    "set_aside_hides_a_stalled_schedule": History(
        (Node("b", "append"), Node("c", "table", hook="copy", into="b")),
        (Check("t_b", ("b",)), Check("t_c", ("c",))),
        (Dbt("run"), Schedule(run=("c",), test=("c",))),
    ),
    "unseen_reader_of_a_pinned_source": History(
        (Node("s", "source"), Node("a", "table", reads=("s",), typed=True), Node("b", "table", reads=("s",))),
        (Check("t_a", ("a",)),),
        (Load("s", bad=2), Dbt("run"), FollowAdvice()),
        sight="nothing",
        backwards=True,
    ),
    "view_rebuilt_after_its_source_was_read": History(
        (
            Node("s", "source"),
            Node("stg", "view", reads=("s",)),
            Node("fct", "table", reads=("stg",)),
            Node("c", "append", reads=("fct",)),
        ),
        (Check("t_stg", ("stg",)), Check("t_fct", ("fct",), limit=2)),
        (Load("s", bad=2), Dbt("run", select=("fct+",)), Mend("s"), Dbt("run"), Dbt("test")),
    ),
    "two_readers_of_a_consumed_source": History(
        (Node("s", "source"), Node("a", "append", reads=("s",), hook="consume"), Node("c", "table", reads=("s",))),
        (Check("t_s", ("s",)),),
        (Dbt("build", select=("a", "c")),),
    ),
    "retry_advised_after_an_empty_build": History(
        (Node("a", "table"), Node("b", "table")),
        (),
        (Dbt("build", breaks="b"), Dbt("build", empty=True), FollowAdvice()),
    ),
    "rows_used_up_by_a_table_that_is_rebuilt": History(
        (Node("s", "source"), Node("stg", "table", reads=("s",), hook="consume"), Node("o", "append", reads=("stg",))),
        (Check("t_o", ("o",)),),
        (Load("s"), Load("s", bad=1), Dbt("run"), Dbt("test"), Edit("t_o", 1), Dbt("run"), Dbt("test")),
    ),
    "rows_used_up_while_their_model_was_skipped": History(
        (
            Node("s", "source"),
            Node("a", "table", reads=("s",)),
            Node("b", "table", reads=("a",)),
            Node("c", "append", reads=("b",)),
        ),
        (Check("t_b", ("b",)),),
        (
            Load("s"),
            Dbt("build", branch="task"),
            Load("s", bad=1),
            Dbt("build", branch="task"),
            Dbt("build", branch="task"),
            Publish(),
        ),
        end_hook="s",
    ),
    "rows_moved_to_a_work_table": History(
        (Node("s", "source"), Node("s2", "source"), Node("o", "append", reads=("s2",))),
        (Check("t_o", ("o",)),),
        (Load("s"), Load("s", bad=1), Dbt("run"), Dbt("test"), Edit("t_o", 1), Dbt("run"), Dbt("test")),
        end_hook="s",
        hook_first=True,
        hook_into="s2",
    ),
    "half_of_a_hook_of_dbt_test": History(
        (Node("s", "source"), Node("s2", "source"), Node("a", "table", reads=("s2",), typed=True)),
        (Check("t_a", ("a",)),),
        (Dbt("test", at=2, meanwhile=Dbt("run", select=("b",))),),
        end_hook="s",
        hook_first=True,
        hook_into="s2",
    ),
    "a_pass_with_an_older_partner_clears_no_failure": History(
        (
            Node("s", "source"),
            Node("a", "table", reads=("s",)),
            Node("b", "table", reads=("s",)),
            Node("x", "table", reads=("a",)),
            Node("y", "table", reads=("a", "b")),
        ),
        (Check("t", ("a", "b"), limit=2, compares="joined"),),
        (
            Load("s", bad=1),
            *(Dbt("run", select=(each,), branch="task") for each in "ayxb"),
            Dbt("test", branch="task"),
            Publish(),
            FollowAdvice(),
        ),
    ),
    "a_conflict_on_a_manual_staging_branch_keeps_a_schedule_green": History(
        (Node("a", "table"), Node("b", "table")),
        (Check("t_b", ("b",)),),
        (Dbt("run", manual=True), Maintain("a", expire="pyiceberg"), Schedule(run=("b+",))),
    ),
    "a_view_that_is_made_again_within_the_round": History(
        (
            Node("s", "source"),
            Node("r", "source"),
            Node("a", "table", reads=("s",)),
            Node("b", "view", reads=("r",)),
            Node("x", "snapshot", reads=("b",)),
        ),
        (Check("t", ("a", "b"), compares="keys"),),
        (
            Load("s", replace=True, also="r"),
            Dbt("run"),
            Dbt("snapshot"),
            Load("s", replace=True, also="r"),
            Dbt("snapshot"),
            Dbt("run"),
            Load("s", also="r"),
            Dbt("run"),
            Dbt("test"),
        ),
    ),
    "a_test_of_what_was_never_built": History(
        (Node("s", "source"), Node("a", "table"), Node("e", "table")),
        (Check("t_e", ("e", "s")),),
        (Dbt("build", select=("a",)),),
        built=False,
        end_hook="s",
    ),
    "staged_input_compacted_on_main": History(
        (Node("s", "source"), Node("a", "append", reads=("s",)), Node("b", "table", reads=("a",))),
        (Check("t_a", ("a",)),),
        (Load("s"), Dbt("run", select=("a",)), Maintain("a"), Dbt("build", select=("b",))),
    ),
    "conflict_on_a_hook_of_dbt_seed": History(
        (Node("s", "source"), Node("seed", "seed")),
        (Check("t_seed", ("seed",)),),
        (Dbt("seed"), Load("s"), FollowAdvice()),
        end_hook="s",
    ),
    "retry_after_a_pre_hook_wrote": History(
        (
            Node("s", "source"),
            Node("a", "table", reads=("s",), hook="consume"),
            Node("b", "table", reads=("s",), hook="pre-copy"),
        ),
        (),
        (Dbt("build", breaks_late="b"), Dbt("retry")),
        backwards=True,
    ),
    "retry_after_a_post_hook_failed": History(
        (Node("s", "source"), Node("c", "table", reads=("s",), hook="consume"), Node("d", "append", reads=("s",))),
        (),
        (Dbt("build", breaks_late="d"), Dbt("retry")),
        backwards=True,
    ),
    "killed_after_moving_on": History(
        (
            Node("s", "source"),
            Node("a", "table", reads=("s",)),
        ),
        (),
        (
            Dbt("run", branch="task"),
            Load("s"),
            Dbt("run", branch="task", meanwhile=Kill()),
            Dbt("run", branch="task"),
        ),
    ),
    "a_selected_test_is_tightened": History(
        (
            Node("s", "source"),
            Node("b", "table", reads=("s",)),
        ),
        (Check("t_b", ("b",)),),
        (
            Edit("t_b", 1),
            Load("s", bad=1),
            Dbt("build", manual=True),
            Edit("t_b", 0),
            Publish(),
        ),
        narrows=True,
    ),
    "a_failure_on_two_inputs_of_which_one_is_fixed": History(
        (
            Node("s", "source"),
            Node("s2", "source"),
            Node("seed", "append"),
            Node("stg", "table", reads=("seed",)),
        ),
        (Check("t_stg", ("s", "stg")),),
        (
            Load("seed", bad=1),
            Dbt("run"),
            Dbt("test"),
            Publish(),
            FollowAdvice(),
        ),
        end_hook="s",
        hook_into="s2",
    ),
    "a_failure_on_a_table_that_its_quarantine_read": History(
        (
            Node("s", "source"),
            Node("stg", "ephemeral", reads=("s",)),
            Node("fct", "append", reads=("stg",)),
        ),
        (
            Check("t_stg", ("fct", "stg")),
            Check("t_fct", ("fct",), quarantines=True),
        ),
        (
            Load("s", bad=2),
            Dbt("test", branch="task"),
            Dbt("run", branch="task"),
            FollowAdvice(),
        ),
    ),
    "a_second_waiver_of_a_test_that_was_edited": History(
        (Node("a", "table"),),
        (Check("t_a", ("a",), limit=1),),
        (
            Dbt("run", bad=2),
            Waive("t_a"),
            Edit("t_a", 0),
            Dbt("test"),
            Waive("t_a"),
        ),
    ),
    "an_append_to_a_staged_table_whose_files_have_expired": History(
        (Node("fct", "append"),),
        (),
        (
            Dbt("run", manual=True),
            Maintain("fct", expire="java"),
            Dbt("run"),
            FollowAdvice(),
        ),
    ),
    "a_batch_that_fails_in_its_retry_too": History(
        (Node("s", "source"), Node("fct", "microbatch", reads=("s",))),
        (),
        (Load("s"), Dbt("build", breaks_late="fct"), Dbt("retry", breaks="fct"), Dbt("retry")),
    ),
    "a_model_reads_a_staged_table_whose_files_have_expired": History(
        (
            Node("a", "append"),
            Node("b", "table", reads=("a",)),
        ),
        (),
        (
            Dbt("build", at=2, meanwhile=Maintain("a", expire="java")),
            FollowAdvice(),
        ),
    ),
    "an_end_hook_empties_the_input_of_a_model_that_was_rolled_back": History(
        (
            Node("s", "source"),
            Node("a", "append", reads=("s",)),
            Node("c", "snapshot", reads=("a",)),
        ),
        (),
        (
            Load("s"),
            Dbt("run", branch="task"),
            Load("s"),
            Dbt("snapshot", branch="task"),
            FollowAdvice(),
        ),
        end_hook="s",
    ),
    "a_schedule_leaves_out_a_test_that_reads_its_own_hooks_table": History(
        (
            Node("s", "source"),
            Node("a", "view", reads=("s",)),
            Node("c", "table"),
        ),
        (
            Check("t_a", ("a",)),
            Check("t_c", ("c",)),
        ),
        (Schedule(test=("b+", "c")),),
        end_hook="s",
    ),
    "a_tests_hook_conflicts_in_a_project_without_models": History(
        (
            Node("s", "source"),
            Node("s2", "source"),
            Node("a", "snapshot", reads=("s2",)),
        ),
        (Check("t_s", ("a",)),),
        (
            Load("s2", bad=1),
            Dbt("test", manual=True),
            FollowAdvice(),
        ),
        end_hook="s",
        hook_into="s2",
    ),
    "a_killed_command_that_had_nothing_to_do": History(
        (Node("a", "table"),),
        (),
        (
            Dbt("run", branch="task"),
            Dbt("test", branch="task", meanwhile=Kill()),
            FollowAdvice(),
        ),
    ),
    "a_rollback_comes_to_rest_on_a_rejected_version": History(
        (
            Node("s", "source"),
            Node("stg", "table", reads=("s",)),
            Node("fct", "table", reads=("stg",)),
            Node("c", "table"),
        ),
        (Check("t_stg", ("stg",)),),
        (
            Load("s", bad=2),
            Dbt("run"),
            Mend("s"),
            Dbt("run"),
            FollowAdvice(),
        ),
        sight="nothing",
    ),
    "an_unseen_read_of_a_view_over_a_source_that_moved_on": History(
        (
            Node("s2", "source"),
            Node("a", "view", reads=("s2",)),
            Node("b", "table", reads=("a",), typed=True, hook="pre-copy"),
        ),
        (Check("t_a", ("a",)),),
        (
            Load("s2", bad=2),
            Dbt("run", branch="task"),
            Mend("s2"),
            Dbt("run", branch="task"),
            Dbt("test", branch="task"),
            Publish(),
        ),
        sight="nothing",
    ),
    "a_hook_copies_into_the_table_that_holds_the_bad_row": History(
        (
            Node("s", "source"),
            Node("a", "append", reads=("s",)),
            Node("b", "table", reads=("a",), hook="copy", into="a"),
        ),
        (Check("t_b", ("b",)),),
        (
            Load("s", bad=2),
            Dbt("run"),
            FollowAdvice(),
        ),
    ),
    "an_unseen_write_is_recorded_once": History(
        (
            Node("s", "source"),
            Node("stg", "table", reads=("s",), hook="consume"),
            Node("fct", "table", reads=("stg",)),
        ),
        (),
        (
            Dbt("build", breaks="fct"),
            Dbt("build", select=("result:error+",)),
        ),
        sight="nothing",
    ),
    "a_rolled_back_models_input_was_rebuilt_and_its_source_emptied": History(
        (
            Node("s", "source"),
            Node("a", "table", reads=("s",)),
            Node("b", "append", reads=("a",)),
        ),
        (),
        (
            Load("s", bad=2),
            Dbt("run", branch="task"),
            Mend("s"),
            Dbt("run", select=("a",), branch="task"),
            Dbt("run", branch="task"),
            Publish(),
        ),
        end_hook="s",
    ),
    "a_test_is_tightened_after_it_passed_and_its_source_moves_on": History(
        (
            Node("s", "source"),
            Node("stg", "ephemeral", reads=("s",)),
            Node("fct", "table", reads=("stg",)),
        ),
        (Check("t_stg", ("stg",)),),
        (
            Edit("t_stg", 1),
            Dbt("build", branch="task"),
            Edit("t_stg", 0),
            Load("s", bad=2),
            Dbt("run", branch="task"),
            Publish(),
        ),
    ),
    "a_hook_empties_what_a_failed_test_compares_with": History(
        (
            Node("s", "source"),
            Node("b", "table"),
        ),
        (Check("t_b", ("b", "s")),),
        (
            Load("s", bad=2),
            Dbt("build"),
            Publish(),
        ),
        end_hook="s",
    ),
    "the_bad_row_came_by_an_unseen_read": History(
        (
            Node("s", "source"),
            Node("a", "table", reads=("s",)),
            Node("b", "table", reads=("a",), typed=True),
        ),
        (Check("t_b", ("b",)),),
        (
            Load("s", bad=2),
            Dbt("run"),
            FollowAdvice(),
        ),
        sight="nothing",
    ),
    "an_unseen_read_after_a_part_was_published": History(
        (
            Node("s", "source"),
            Node("c", "table"),
            Node("d", "table", reads=("s",)),
        ),
        (
            Check("t_s", ("s",)),
            Check("t_d", ("d",)),
        ),
        (
            Load("s", bad=1),
            Dbt("run"),
            Publish(passing=True),
            FollowAdvice(),
        ),
        sight="nothing",
    ),
    "a_build_reads_what_is_staged_in_conflict": History(
        (
            Node("fct", "table"),
            Node("c", "table", reads=("fct",)),
        ),
        (),
        (
            Dbt("run", meanwhile=Maintain("fct", expire="pyiceberg")),
            Dbt("build", exclude=("fct",)),
        ),
    ),
    "an_unseen_read_of_a_view_that_is_then_rolled_back": History(
        (
            Node("s", "source"),
            Node("a", "view", reads=("s",)),
            Node("b", "table", reads=("a",), typed=True),
        ),
        (Check("t_a", ("a",)),),
        (
            Load("s", bad=1),
            Dbt("run"),
            FollowAdvice(),
        ),
        sight="nothing",
    ),
    "an_unseen_read_of_a_table_that_is_then_rolled_back": History(
        (
            Node("s", "source"),
            Node("a", "table", reads=("s",)),
            Node("b", "table", reads=("a",), typed=True),
        ),
        (Check("t_a", ("a",)),),
        (
            Load("s", bad=1),
            Dbt("run"),
            Dbt("test"),
            Mend("s"),
            Dbt("run", select=("a",), attended=True),
            Dbt("test"),
        ),
        sight="nothing",
    ),
    "an_unseen_repair_under_a_tested_view": History(
        (
            Node("seed", "seed"),
            Node("stg", "view", reads=("seed",)),
        ),
        (Check("t_stg", ("stg",)),),
        (
            Dbt("run"),
            Load("seed", bad=1),
            Dbt("seed"),
            ByHand("seed", unseen=True),
            FollowAdvice(),
        ),
    ),
    "a_removed_test_had_rejected_mains_version": History(
        (
            Node("s", "source"),
            Node("a", "append", reads=("s",), hook="copy"),
        ),
        (Check("t_a", ("a", "s")),),
        (
            Load("s", bad=2),
            Dbt("test", branch="task"),
            Dbt("run", branch="task"),
            Edit("t_a", None),
            FollowAdvice(),
        ),
    ),
    "an_unseen_read_through_mains_view": History(
        (
            Node("s", "source"),
            Node("stg", "view", reads=("s",)),
            Node("fct", "table", reads=("stg",), typed=True),
        ),
        (Check("t_stg", ("stg",)),),
        (
            Load("s", bad=2),
            Dbt("run"),
            FollowAdvice(),
        ),
        sight="nothing",
    ),
    "a_retry_after_a_reset": History(
        (
            Node("s", "source"),
            Node("seed", "table"),
            Node("a", "ephemeral", reads=("s",)),
            Node("b", "table", reads=("a",)),
        ),
        (Check("t_a", ("a",)),),
        (
            Load("s", bad=2),
            Dbt("build"),
            Dbt("retry"),
            Reset(),
            FollowAdvice(),
        ),
    ),
    "an_ephemeral_model_over_a_table_that_was_never_built": History(
        (
            Node("seed", "table"),
            Node("c", "table"),
            Node("e", "ephemeral", reads=("c", "seed")),
        ),
        (Check("t_e", ("e",)),),
        (Dbt("build", select=("c",)),),
        built=False,
    ),
    "a_pre_hook_that_reads_its_own_log": History(
        (
            Node("s", "source"),
            Node("a", "table", reads=("s",), hook="pre-copy"),
            Node("b", "table", reads=("a",)),
        ),
        (Check("t_b", ("b",)),),
        (
            Dbt("run"),
            Dbt("run"),
            Dbt("build", select=("b",)),
        ),
    ),
    "a_pre_hook_that_reads_its_own_log_and_a_tested_model": History(
        (
            Node("s", "source"),
            Node("a", "table", reads=("s",), hook="pre-copy"),
            Node("c", "table", reads=("a",)),
        ),
        (Check("t_a", ("a",)),),
        (
            Dbt("run"),
            Dbt("run"),
            Dbt("build", select=("c",)),
        ),
    ),
    "a_killed_publish_of_what_was_taken_up": History(
        (
            Node("s", "source"),
            Node("a", "table", reads=("s",), hook="consume"),
            Node("b", "table", reads=("s",)),
        ),
        (Check("t_s", ("s",)),),
        (
            Dbt("run", select=("a",)),
            Dbt("build", select=("b",), at=-1, meanwhile=Kill()),
            Dbt("retry"),
            Load("s"),
            Dbt("test"),
        ),
        journalled=True,
    ),
    "a_seed_read_through_a_source_is_loaded_first": History(
        (
            Node("seed", "seed"),
            Node("seeded", "source", reads=("seed",)),
            Node("a", "table", reads=("seeded",)),
        ),
        (Check("t_a", ("a",)),),
        (
            Load("seed", bad=2),
            Dbt("seed", branch="task"),
            Dbt("run", branch="task"),
            FollowAdvice(),
        ),
    ),
    "an_unseen_hook_empties_what_a_view_shows": History(
        (
            Node("s", "source"),
            Node("s2", "source"),
            Node("a", "view", reads=("s",), typed=True),
            Node("d", "table"),
            Node("e", "view", reads=("s",)),
        ),
        (Check("t_e", ("e",)),),
        (
            Dbt("run", select=("d+",)),
            Load("d"),
            FollowAdvice(),
        ),
        end_hook="s",
        hook_into="s2",
        sight="nothing",
    ),
    "a_start_hook_failed_to_empty_the_source": History(
        (
            Node("s", "source"),
            Node("stg", "table", reads=("s",)),
            Node("fct", "append", reads=("stg",)),
        ),
        (Check("t_stg", ("stg",)),),
        (
            Load("s", bad=2),
            Dbt("run", breaks="end"),
            FollowAdvice(),
        ),
        end_hook="s",
        hook_first=True,
    ),
    "a_test_rejects_what_a_running_build_has_taken_up": History(
        (
            Node("s", "source"),
            Node("a", "table", reads=("s",)),
            Node("b", "table", reads=("a",)),
        ),
        (Check("t_a", ("a",)),),
        (
            Load("s", bad=1),
            Dbt("run"),
            Dbt("build", select=("b",), meanwhile=Dbt("test")),
        ),
        narrows=True,
    ),
    "a_source_is_two_published_tables_above_what_is_staged": History(
        (
            Node("s", "source"),
            Node("a", "table", reads=("s",)),
            Node("b", "table", reads=("a",)),
            Node("c", "table", reads=("b",)),
        ),
        (Check("t_c", ("c", "s")),),
        (
            Dbt("run"),
            Load("s"),
            Publish(passing=True),
            FollowAdvice(),
        ),
    ),
    "a_build_takes_no_delete_from_a_run_that_left_its_reader_rolled_back": History(
        (
            Node("s", "source"),
            Node("stg", "view", reads=("s",)),
            Node("fct", "append", reads=("stg",)),
        ),
        (Check("t_stg", ("stg",)),),
        (
            Dbt("run"),
            Load("s"),
            Dbt("run", select=("stg",), attended=True),
            Dbt("build"),
        ),
        built=False,
        end_hook="s",
    ),
    "a_killed_test_is_run_again_and_owes_one": History(
        (
            Node("s", "source"),
            Node("a", "view", reads=("s",)),
            Node("b", "append", reads=("a",), hook="copy"),
        ),
        (Check("t_b", ("a", "b")),),
        (
            Load("s", bad=1),
            Dbt("test", branch="task", at=2, meanwhile=Kill()),
            Load("s", replace=True),
            Dbt("run", branch="task"),
            Dbt("test", branch="task"),
            Publish(),
        ),
    ),
    "a_watermark_has_another_reader": History(
        (
            Node("s", "source"),
            Node("a", "table"),
            Node("b", "append", reads=("a", "s"), typed=True),
            Node("c", "append", reads=("a",)),
        ),
        (Check("t_b", ("b",)),),
        (
            Load("s", bad=2),
            Dbt("run"),
            FollowAdvice(),
        ),
        backwards=True,
    ),
    "a_manifest_is_lost_to_a_second_expiry": History(
        (
            Node("s", "source"),
            Node("b", "append", reads=("s",), hook="watermark"),
        ),
        (),
        (
            Dbt("build"),
            Dbt("build"),
            Maintain("b", compact=False, expire="pyiceberg"),
            Dbt("build", at=3, meanwhile=Maintain("b", expire="java")),
            FollowAdvice(),
        ),
    ),
    "an_empty_build_of_an_unbranched_model": History(
        (Node("a", "table", unbranched=True),),
        (),
        (
            Dbt("build", branch="task", empty=True),
            Status(),
            Publish(),
        ),
    ),
    "a_view_over_a_source_is_read_before_its_other_input_is_rebuilt": History(
        (
            Node("s", "source"),
            Node("fct", "table"),
            Node("d", "view", reads=("fct", "s")),
            Node("e", "table", reads=("d",), typed=True),
        ),
        (Check("t_d", ("d",)),),
        (
            Load("s", bad=2),
            Dbt("run"),
            FollowAdvice(),
        ),
    ),
    "a_schedule_tests_only_some_of_its_own_and_finds_other_work": History(
        (
            Node("seed", "seed"),
            Node("a", "table"),
            Node("c", "table"),
        ),
        (
            Check("t_seed", ("seed",)),
            Check("t_a", ("a",)),
            Check("t_c", ("c",)),
        ),
        (
            Dbt("seed"),
            Schedule(test=("c",)),
        ),
    ),
    "a_windfall_is_corrected_by_hand": History(
        (
            Node("s", "source"),
            Node("a", "append", reads=("s",)),
            Node("b", "merge", reads=("a",)),
        ),
        (Check("t_s", ("s",)),),
        (
            Load("s", bad=1),
            Dbt("run", breaks="end"),
            ByHand("a"),
            FollowAdvice(),
        ),
        end_hook="s",
        hook_first=True,
    ),
    "a_test_is_tightened_fails_and_is_loosened_again": History(
        (
            Node("s", "source"),
            Node("stg", "table", reads=("s",)),
        ),
        (Check("t_stg", ("stg",)),),
        (
            Edit("t_stg", 1),
            Load("s", bad=1),
            Dbt("run"),
            Dbt("test", manual=True),
            Edit("t_stg", 0),
            Dbt("test"),
            Edit("t_stg", 1),
            Dbt("test", exclude=("stg",)),
            Waive("t_stg"),
        ),
    ),
    "a_reused_model_has_to_pass_a_new_test_before_its_child_is_published": History(
        (Node("s", "source"), Node("a", "table", reads=("s",)), Node("b", "table", reads=("a",))),
        (Check("t_a", ("a",)),),
        (
            Edit("t_a", None),
            Load("s", bad=1),
            Dbt("run", select=("a",)),
            Edit("t_a", 0),
            Dbt("run", select=("a",)),
            Dbt("run", select=("b",)),
        ),
        reuses=True,
    ),
    "a_table_that_another_program_wrote_to_is_not_reused": History(
        (Node("s", "source"), Node("a", "table", reads=("s",))),
        (),
        (Dbt("build"), Load("a"), Dbt("build")),
        reuses=True,
    ),
    "a_build_does_not_take_up_a_source_that_a_hook_emptied": History(
        (
            Node("s", "source"),
            Node("seed", "seed"),
            Node("b", "append", reads=("s",), hook="watermark"),
            Node("c", "table", reads=("s",)),
        ),
        (Check("t_b", ("b",)),),
        (
            Dbt("run-operation", select=("c", "b")),
            Dbt("seed"),
            Dbt("build"),
        ),
        end_hook="s",
    ),
    "a_table_that_emptied_its_source_is_run_again_before_its_reader": History(
        (Node("s", "source"), Node("stg", "table", reads=("s",), hook="consume"), Node("a", "append", reads=("stg",))),
        (Check("t_a", ("a",)),),
        (Load("s"), Dbt("run", select=("stg",)), Dbt("run", select=("a",), breaks="a"), Dbt("run"), Dbt("test")),
    ),
    "a_pass_keeps_what_the_models_hook_wrote": History(
        (
            Node("a", "table"),
            Node("b", "append", reads=("a",), hook="copy"),
        ),
        (Check("t_seed", ("b",)),),
        (
            Dbt("run"),
            Dbt("test", manual=True),
            Dbt("run", bad=2),
            Dbt("test"),
            Dbt("run"),
        ),
    ),
    **{
        name: History(
            (
                Node("s", "source"),
                Node("a", "table", reads=("s",)),
                Node("b", "table", reads=("a",), typed=typed),
            ),
            (Check("t_a", ("a",)),),
            (
                Edit("t_a", None),
                Load("s", bad=1),
                Dbt("run", select=("a",)),
                Mend("s"),
                Edit("t_a", 0),
                Dbt("run", select=("b",), manual=True),
                Dbt("run", select=("a",), manual=True),
                Dbt("test"),
                FollowAdvice(),
            ),
        )
        for name, typed in [("a_model_is_built_before_its_parent", False), ("a_model_is_built_before_its_input", True)]
    },
    "a_version_passes_without_its_partner_and_is_replaced_after_failing_with_it": History(
        (
            Node("s", "source"),
            Node("a", "table", reads=("s",)),
            Node("b", "table", reads=("s",)),
            Node("x", "table", reads=("a",)),
            Node("y", "table", reads=("b",)),
        ),
        (Check("t", ("a", "b"), compares="joined"),),
        (
            Load("s", bad=1),
            Dbt("run"),
            Load("s", replace=True),
            Dbt("run", select=("b",)),
            FollowAdvice(),
        ),
    ),
    "a_build_promotes_what_is_staged_and_a_test_stores_failures_there": History(
        (
            Node("s", "source"),
            Node("stg", "table", reads=("s",)),
        ),
        (Check("t_stg", ("stg",), stores=True),),
        (
            Dbt("run"),
            Dbt("build"),
            Dbt("test"),
        ),
        reuses=True,
        promotes=True,
    ),
    "a_build_promotes_a_staged_seed_and_a_schedule_builds_on_that": History(
        (
            Node("seed", "seed"),
            Node("a", "merge", reads=("seed",)),
        ),
        (Check("t_a", ("a",)),),
        (
            Dbt("seed", manual=True),
            Dbt("build"),
            Schedule(),
        ),
        reuses=True,
        promotes=True,
    ),
    "an_unseen_write_to_a_loader_does_not_show_that_it_has_the_batch": History(
        (
            Node("s", "source"),
            Node("stg", "table", reads=("s",), hook="consume"),
            Node("fct", "append", reads=("stg",)),
        ),
        (Check("t_stg", ("stg",)),),
        (
            Load("s"),
            Dbt("run", select=("stg",)),
            ByHand("fct", unseen=True),
            Schedule(),
        ),
    ),
    "stored_failures_are_all_that_is_staged_and_lose_their_files": History(
        (Node("b", "table"),),
        (Check("t_b", ("b",), stores=True),),
        (
            Dbt("test", branch="task"),
            RemoveOrphans(),
            Publish(),
        ),
    ),
    "a_model_without_ref_reads_mains_bad_row_before_one_build_replaces_it": History(
        (
            Node("b", "table"),
            Node("c", "table", reads=("b",)),
            Node("d", "table", reads=("c",), typed=True),
        ),
        (Check("t_c", ("c",)),),
        (
            Load("c", bad=2),
            Dbt("build"),
        ),
    ),
    "a_hook_that_nobody_saw_runs_before_a_compared_seed_is_first_built": History(
        (
            Node("s", "source"),
            Node("s2", "source"),
            Node("seed", "seed"),
            Node("seeded", "source", reads=("seed",)),
        ),
        (Check("t_s", ("s", "seed")),),
        (Dbt("build"),),
        built=False,
        end_hook="s",
        hook_first=True,
        hook_into="s2",
        sight="nothing",
    ),
    "a_model_stops_reading_a_source_that_a_hook_goes_on_emptying": History(
        (
            Node("s", "source"),
            Node("s2", "source"),
            Node("a", "append", reads=("s",)),
        ),
        (),
        (
            Dbt("run", manual=True),
            Load("s", bad=1),
            Dbt("run"),
            Mend("s"),
            Rewire("a", ("s2",)),
            Dbt("run"),
            Publish(),
        ),
        end_hook="s",
    ),
    "a_build_leaves_manual_work_some_of_which_it_has_promoted": History(
        (
            Node("s", "source"),
            Node("a", "view", reads=("s",)),
            Node("b", "table", reads=("a",)),
        ),
        (),
        (
            Dbt("run", manual=True),
            Dbt("build"),
            Load("s"),
            Dbt("run", select=("a",)),
            Dbt("build", select=("b",)),
        ),
        reuses=True,
        promotes=True,
    ),
    "a_manual_branch_stays_so_after_a_build_has_promoted_its_work": History(
        (
            Node("s", "source"),
            Node("a", "view", reads=("s",)),
        ),
        (Check("t_s", ("s",), stores=True),),
        (
            Dbt("run", manual=True),
            Dbt("build"),
            Dbt("test"),
        ),
        reuses=True,
        promotes=True,
    ),
    "a_replaced_partner_has_a_part_in_the_failure_of_an_earlier_version": History(
        (
            Node("s", "source"),
            Node("a", "table", reads=("s",)),
            Node("b", "view", reads=("s",)),
            Node("x", "append", reads=("a",)),
            Node("y", "snapshot", reads=("a", "b")),
        ),
        (Check("t", ("b", "a"), compares="joined"),),
        (
            Load("s", bad=1),
            Dbt("snapshot", branch="task"),
            Dbt("run", branch="task"),
            Load("s", replace=True),
            Dbt("run", branch="task"),
            FollowAdvice(),
        ),
    ),
    "a_round_counts_though_it_has_mains_version_of_an_unchanged_view": History(
        (
            Node("s", "source"),
            Node("r", "source"),
            Node("a", "table", reads=("s",)),
            Node("b", "view", reads=("r",)),
            Node("x", "table", reads=("b",)),
            Node("y", "snapshot", reads=("b",)),
        ),
        (Check("t", ("a", "b"), compares="keys"),),
        (
            Load("s", replace=True, also="r"),
            Dbt("run", select=("a",), branch="task"),
            Dbt("snapshot", branch="task"),
            Load("s", also="r"),
            Dbt("run", select=("a",), branch="task"),
            Dbt("run", select=("b",), branch="task"),
            Dbt("run", select=("x",), branch="task"),
            Dbt("snapshot", branch="task"),
            Dbt("test", branch="task"),
        ),
    ),
    "a_rollback_keeps_what_was_built_through_a_view_that_had_passed": History(
        (
            Node("s", "source"),
            Node("a", "table", reads=("s",)),
            Node("b", "view", reads=("a",)),
            Node("x", "append", reads=("b",)),
        ),
        (Check("t", ("b",)),),
        (
            Load("s"),
            Dbt("run", select=("a",), branch="task"),
            Dbt("run", select=("b",), branch="task"),
            Dbt("run", select=("x",), branch="task"),
            Dbt("test", branch="task"),
            Load("s", bad=1, replace=True),
            Dbt("run", branch="task"),
            FollowAdvice(),
        ),
    ),
    "a_rollback_keeps_what_was_built_from_mains_version_of_the_rejected_table": History(
        (
            Node("s", "source"),
            Node("a", "table", reads=("s",)),
            Node("b", "table", reads=("a",)),
            Node("x", "snapshot", reads=("a", "b")),
        ),
        (Check("t", ("b",)),),
        (
            Load("s"),
            Dbt("run", select=("a",)),
            Dbt("snapshot"),
            Load("s", bad=1, replace=True),
            Dbt("run"),
            Dbt("snapshot"),
            Dbt("test"),
            Dbt("snapshot", attended=True),
        ),
    ),
    "a_promoted_table_carries_another_steps_commit_of_no_rows": History(
        (
            Node("s", "source"),
            Node("seed", "append"),
            Node("a", "append", reads=("s",)),
            Node("c", "table", reads=("s",), hook="copy", into="a"),
        ),
        (Check("t_seed", ("seed",)),),
        (
            Load("seed", bad=1),
            Dbt("build", breaks="a"),
            Dbt("retry"),
            Mend("seed"),
            Dbt("run"),
            Dbt("test"),
        ),
        reuses=True,
        promotes=True,
    ),
    "a_command_is_killed_after_its_rollback_and_a_hook_empties_the_source_again": History(
        (
            Node("s", "source"),
            Node("a", "table", reads=("s",)),
            Node("b", "append", reads=("a",)),
        ),
        (Check("t_s", ("s",)),),
        (
            Load("s"),
            Dbt("run", at=6, meanwhile=Kill()),
            Dbt("test", meanwhile=Kill()),
            Dbt("test"),
        ),
        end_hook="s",
        sight="nothing",
    ),
    "a_version_is_compared_with_a_partner_that_has_been_rolled_back_since": History(
        (
            Node("s", "source"),
            Node("r", "source"),
            Node("a", "table", reads=("s",)),
            Node("b", "table", reads=("r",)),
            Node("x", "append", reads=("b",)),
        ),
        (Check("t", ("a", "b"), compares="joined"),),
        (
            Load("s", bad=1, also="r"),
            Dbt("run", branch="task"),
            Dbt("run", branch="task"),
            Dbt("test", branch="task"),
            Dbt("run", select=("a",), branch="task"),
            Dbt("test", branch="task"),
            Publish(),
            FollowAdvice(),
        ),
    ),
    "a_model_stops_reading_the_work_table_that_a_hook_overwrites": History(
        (
            Node("s", "source"),
            Node("s2", "source"),
            Node("a", "append", reads=("s2",)),
        ),
        (Check("t_a", ("a",)),),
        (
            Dbt("run"),
            Load("s2"),
            Rewire("a", ("s",)),
            Dbt("run"),
            Dbt("test"),
        ),
        built=False,
        end_hook="s",
        hook_first=True,
        hook_into="s2",
    ),
    "a_microbatch_model_overwrites_rows_that_only_a_held_back_table_keeps": History(
        (
            Node("s", "source"),
            Node("a", "microbatch", reads=("s",)),
            Node("b", "append", reads=("a",)),
        ),
        (Check("t_b", ("b",)),),
        (
            Load("s"),
            Dbt("run", branch="task"),
            Dbt("run", branch="task"),
            Publish(passing=True),
        ),
        end_hook="s",
    ),
    "a_seed_that_is_read_without_ref_goes_back_with_its_loader_after_a_conflict": History(
        (
            Node("seed", "seed"),
            Node("a", "append", reads=("seed",), typed=True),
        ),
        (Check("t_seed", ("seed",)),),
        (
            Dbt("seed"),
            Dbt("run"),
            Alter("seed", "property"),
            Dbt("seed", attended=True),
            Dbt("run", attended=True),
            Dbt("test"),
        ),
    ),
    "another_writers_row_hides_what_a_table_has_consumed_from_its_loader": History(
        (
            Node("s", "source"),
            Node("a", "table", reads=("s",), hook="consume"),
            Node("b", "append", reads=("a",)),
        ),
        (Check("t_b", ("b",)),),
        (
            Load("s"),
            Load("b"),
            Dbt("run"),
            Dbt("test", breaks="end"),
            FollowAdvice(),
        ),
        end_hook="s",
    ),
    "a_schedule_that_seeds_and_then_builds_is_not_stalled": History(
        (Node("seed", "seed"), Node("a", "table", reads=("seed",))),
        (Check("t_a", ("a",)),),
        (Load("seed"), Dbt("seed"), Dbt("build")) * 3,
    ),
    "a_step_that_nobody_saw_goes_back_with_a_hook_that_emptied_a_source": History(
        (
            Node("s", "source"),
            Node("seed", "seed"),
            Node("fct", "snapshot", reads=("seed",)),
            Node("c", "table", reads=("s",), hook="consume"),
        ),
        (),
        (
            Dbt("seed", branch="task"),
            Dbt("run", branch="task"),
            Dbt("seed", branch="task"),
            Dbt("test", branch="task"),
        ),
        sight="nothing",
    ),
    "the_watermark_of_an_emptied_source_goes_back_with_the_hook_that_emptied_it": History(
        (
            Node("s", "source"),
            Node("a", "table", reads=("s",), hook="consume"),
            Node("b", "append", reads=("a",)),
            Node("c", "append", reads=("s",), hook="watermark"),
        ),
        (Check("t_b", ("b",)),),
        (
            Load("s", bad=1),
            Dbt("run"),
            Schedule(),
        ),
        backwards=True,
    ),
    "a_hook_empties_a_source_before_the_model_that_loads_it": History(
        (
            Node("s", "source"),
            Node("a", "view", reads=("s",)),
            Node("b", "append", reads=("a",)),
            Node("e", "table", reads=("s",), hook="consume"),
        ),
        (Check("t_a", ("a",)),),
        (
            Dbt("run", select=("a", "b")),
            Load("s"),
            Dbt("run"),
            Dbt("run"),
            Dbt("run"),
            Dbt("test"),
        ),
        built=False,
    ),
    "failures_that_were_stored_of_an_empty_build_are_published": History(
        (Node("b", "table"),),
        (Check("t_b", ("b",), warns=True, stores=True),),
        (
            Dbt("run", branch="task", empty=True),
            Dbt("test", branch="task"),
            Dbt("build", exclude=("tests",), branch="task"),
            Publish(),
        ),
    ),
    "a_hook_copies_mains_rows_of_a_table_that_is_then_added_to_and_rejected": History(
        (Node("a", "append"),),
        (Check("t_a", ("a",)),),
        (
            Load("a", bad=1),
            Dbt("build"),
            Publish(passing=True),
        ),
        end_hook="a",
        hook_first=True,
    ),
}

# No rebuild helps in these, so the advice has to end by giving the branch up.
HOPELESS = {
    "an_unseen_seed_may_have_read_the_model_that_reads_it": History(
        (
            Node("seed", "seed"),
            Node("seeded", "source", reads=("seed",)),
            Node("a", "table", reads=("seeded",)),
        ),
        (Check("t_a", ("a",)),),
        (
            Load("seed", bad=2),
            Dbt("seed", branch="task"),
            Dbt("run", branch="task"),
            FollowAdvice(),
        ),
        sight="nothing",
    ),
}

EVERY = {**{name: history for name, (_, history) in RELEASED.items()}, **LATER, **HOPELESS}
