"""Several commands that have to get somewhere: a schedule, and a person who follows the advice."""

from dataclasses import replace

from tests.oracle import script
from tests.oracle.truth import require
from tests.oracle.world.advice import advised

_ROUNDS_OF_ADVICE = 6
_LAST_RESORT = "(refused "


class Routines:
    def __init__(self, world):
        self.world = world

    def schedule(self, user, event):
        world = self.world
        checkout, before = world.checkout(user), len(user.site.publications)
        built = checkout.select("run", event.run or None)
        if all(checkout.nodes[each].unbranched for each in built) or not checkout.select("test", event.test or None):
            return
        failed = False
        for verb, select in [("run", event.run), ("test", event.test)] * 2:
            world.transcript.append(f"  {(command := script.Dbt(verb, select))}")
            failed |= world.runner.dbt(user, command).failed
        is_done = world.history.reuses and user.staging.staged.keys().isdisjoint(map(checkout.relations.get, built))
        require(
            failed or is_done or len(user.site.publications) > before,
            "green",
            "every command passed, and nothing came of it",
        )

    def follow_advice(self, user, ask):
        world = self.world
        branch, site, checkout = user.last_branch, user.site, world.checkout(user)
        if not branch or not branch.is_open or not branch.staged:
            return
        if any(each not in site.main for each in checkout.relations.values() if each):
            return  # Something was never built, and no advice could know.
        for name in world.seeds:
            world.outsiders.edit_seed(name, script.Mend(name))
        for relation in sorted(site.main):
            if "_dbt_test__audit" not in relation and "__quarantine" not in relation:
                world.outsiders.write_outside(user, relation, script.Mend(relation))
        text, before = "" if ask else user.last_words, len(site.publications)
        retried = False
        for tries in range(_ROUNDS_OF_ADVICE):
            if "Drop the branch, and build again" in text:
                text = f"Give up: dbt-wap branch drop {branch.name}"
            if not (lines := list(advised(text))):
                status = world.command_line.status(user, branch.name, None)
                lines = list(advised(status.text))
                require(lines or "MACRO" in status.text, "advice", f"status has none: {status.text}")
            if not tries:  # The last resort is for those whose data was right when it was refused.
                lines.sort(key=lambda each: ("if the test was wrong" in each[1], _LAST_RESORT in each[1]))
            # Only the user knows which command dbt would retry. Once that has led nowhere, they read on.
            others = [each for each in lines if not retried or getattr(each[0][0], "verb", None) != "retry"]
            commands, line = (others or lines or [([], "")])[0]
            world.counts["last resorts"] += bool(tries) and _LAST_RESORT in line
            retried |= any(getattr(each, "verb", None) == "retry" for each in commands) and bool(
                user.results and user.results.command.empty
            )
            for command in commands:
                world.transcript.append(f"  {command}")
                answer = self._type(user, command, "as before" in line)
                retried |= getattr(command, "verb", None) == "retry" and "Nothing to publish" in getattr(
                    answer, "text", ""
                )
                if answer is None or answer.failed:
                    break
            if len(site.publications) > before or not commands or answer is None:
                return
            text, branch = answer.text, user.last_branch if user.last_branch.staged else branch
            if not branch.is_open or not branch.staged:  # It advised giving up, so a fresh start has to do.
                answer = world.runner.dbt(user, script.Dbt("build"))
                require(not answer.failed, "advice", f"after giving up, `dbt build` says: {answer.text}")
                return
        require(False, "advice", f"after {_ROUNDS_OF_ADVICE} rounds it says: {text}")

    def _type(self, user, command, as_before):
        world = self.world
        if isinstance(command, script.Dbt):
            is_rebuild = as_before and command.verb == "build" and not command.select
            return world.runner.dbt(user, replace(command, select=user.last_selection) if is_rebuild else command)
        if command[:2] == ["branch", "drop"]:
            return world.command_line.drop(user, command[2])
        if command[0] == "publish":
            named = [each for each in world.branches.values() if each.is_open and each.name in command[1:]]
            found = user.staging if "staging" in command[1:] else next(iter(named), None)
            return world.command_line.type_publish(user, found, script.Publish("--passing" in command))
        if command[0] == "undo":
            return None
        raise ValueError(f"The world cannot type: dbt-wap {command}")
