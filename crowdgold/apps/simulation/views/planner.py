from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotation.forms.projects import POLICY_HELP
from annotation.models import Project
from annotation.permissions import project_lead_required
from annotation.services.projects import AGGREGATION_SETTINGS
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.exceptions import UserError
from crowdgold_core.scoring.policies.adaptive import BUDGET_WITH_GOLD, BUDGET_WITHOUT_GOLD
from crowdgold_core.ui.charts import ChartBar, render_bar_chart
from crowdgold_core.ui.edit_forms import EditFormMixin
from crowdgold_core.ui.formatting import money, percent
from quality.services.planning import (
    ASSUMPTION_LIMITS,
    WORK_INPUT,
    PlanAssumptions,
    find_changed_inputs,
    get_default_assumptions,
)
from quality.services.project_settings.form_submission import save_settings_form
from quality.tasks.planning import get_last_plan_job, start_plan

RATIO_TOLERANCE = 1e-4  # a plan's ratios are rounded


class PlanAssumptionsForm(forms.Form):
    workers = forms.IntegerField(**ASSUMPTION_LIMITS["workers"], help_text="Over the whole job.")
    accuracy = forms.IntegerField(
        **ASSUMPTION_LIMITS["accuracy"],
        label="A worker's accuracy, in percent",
        help_text="Paid crowds are often near 70.",
    )
    seconds = forms.IntegerField(**ASSUMPTION_LIMITS["seconds"], label="Seconds per HIT (a set of five items)")
    gold = forms.BooleanField(required=False, label="Workers are tested on gold")


class PolicyForm(EditFormMixin, forms.ModelForm):
    class Meta:
        model = Project
        fields = ["policy", *AGGREGATION_SETTINGS]
        labels = {
            "aggregation": "Label aggregation",
            "allowance": "Judgments per item, on average",
            "sure_at": "Confidence threshold, in percent",
            "cap": "Maximum judgments per item",
            "audit_percent": "Audit sample, in percent",
            "classifier_prior": "Let a classifier act as a prior and order the queue",
        }
        help_texts = {
            "policy": f"{POLICY_HELP} A change applies at once.",
            "aggregation": "The adaptive policy always uses the model.",
            "allowance": f"Gold included. Empty: {BUDGET_WITH_GOLD} with gold, {BUDGET_WITHOUT_GOLD} without.",
            "audit_percent": "Kept at three judgments. Kappa and alpha come from it alone.",
            "classifier_prior": "No worker sees its guess, the test split stays free of it, and its labels are marked.",
        }


@project_lead_required
def show_planner(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    plan_job, is_saving_policy = get_last_plan_job(project), "policy" in request.POST
    initial_assumptions = plan_job.arguments if plan_job else vars(get_default_assumptions(project))
    assumptions_form = PlanAssumptionsForm(
        request.POST if request.method == "POST" and not is_saving_policy else None, initial=initial_assumptions
    )
    # A copy, since a ModelForm modifies its instance even when it is invalid.
    policy_form = PolicyForm(request.POST if is_saving_policy else None, instance=Project.objects.get(pk=project.pk))
    try:
        if assumptions_form.is_valid():
            return redirect(
                "job", start_plan(project, PlanAssumptions(**assumptions_form.cleaned_data), request.user).pk
            )
        if response := save_settings_form(request, project, policy_form, "The policy is saved."):
            return response
    except UserError as error:
        (policy_form if is_saving_policy else assumptions_form).add_error(None, str(error))
    context = {
        "project": project,
        "guesses": assumptions_form,
        "rules": policy_form,
        "is_plannable": len(project.scheme.labels) > 1,
    }
    if plan_job:
        changed_inputs = find_changed_inputs(project, plan_job.result["plan"])
        context |= {"planned_at": plan_job.finished, "changed_inputs": changed_inputs}
        # Judgments may arrive faster than a plan is computed, so that change alone does not hide the plan.
        if set(changed_inputs) <= {WORK_INPUT}:
            context |= _build_plan_context(project, plan_job.result["plan"])
    return render(
        request, "quality/planner.html", context, status=400 if assumptions_form.errors or policy_form.errors else 200
    )


def _build_plan_context(project: Project, plan: dict[str, Any]) -> dict[str, Any]:
    # In the order of the choices: PostgreSQL's JSON does not keep one.
    policies = {policy: plan["policies"][policy.value] for policy in Project.Policy}

    def build_bars(metric_name: str) -> list[ChartBar]:
        ranges = {str(policy.label): metrics[metric_name] for policy, metrics in policies.items()}
        return [
            ChartBar(name, forecast_values["likely"], low=forecast_values["low"], high=forecast_values["high"])
            for name, forecast_values in ranges.items()
        ]

    max_stopped_ratio = 1 - project.judgments / plan["guesses"]["workers"] + RATIO_TOLERANCE
    is_unfinished = project.queue.finished < project.queue.items
    selected_forecast, gold_count = plan["policies"][project.policy], project.gold_in_use.count()
    return {
        "plan": plan,
        "policies": policies.items(),
        "cost_chart": render_bar_chart(
            "Cost by policy", build_bars("cost"), format_value=lambda cost: money(cost, plan["currency"])
        ),
        "accuracy_chart": render_bar_chart(
            "Right labels by policy", build_bars("accuracy"), limits=(0, 1), format_value=percent
        ),
        "chosen": selected_forecast,
        "pool": gold_count,
        "short_of_gold": is_unfinished and gold_count < selected_forecast["gold"]["likely"],
        "over_budget": project.budget is not None and selected_forecast["cost"]["likely"] > project.budget,
        "loses_workers": is_unfinished and selected_forecast["stopped"]["likely"] > 0.5,
        "may_not_finish": [
            policy.label
            for policy, forecast_values in policies.items()
            if forecast_values["stopped"]["high"] > max_stopped_ratio
        ],
    }
