from crowdgold_core.jobs.registry import register_periodic_task
from crowdgold_core.scoring.aggregation.voting import is_multi_label
from quality.services.priors import get_prior_examples, get_projects_due_for_priors, record_prior_update, store_priors


@register_periodic_task(interval_seconds=10, is_slow=True, has_pending_work=get_projects_due_for_priors)
def update_classifier_priors() -> bool:
    for project, judgment_count in get_projects_due_for_priors():
        from classifier.dataset import Passage
        from classifier.priors import compute_multi_label_priors, compute_out_of_fold_priors

        prior_examples = get_prior_examples(project)
        passages = [
            Passage(example.sentence, tuple((start, end) for start, end in example.ranges))
            if example.ranges
            else Passage.from_sentence(example.sentence)
            for example in prior_examples
        ]
        compute_priors = compute_multi_label_priors if is_multi_label(project.scheme) else compute_out_of_fold_priors
        probabilities = compute_priors(passages, [example.label for example in prior_examples], project.scheme.labels)
        if probabilities is not None:
            store_priors(project, [example.item_id for example in prior_examples], probabilities.tolist())
        record_prior_update(project, judgment_count)
    return False
