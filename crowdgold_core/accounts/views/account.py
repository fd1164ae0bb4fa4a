from copy import copy
from functools import partial

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from crowdgold_core.accounts import links
from crowdgold_core.accounts.forms import ApiTokenForm, ChangePasswordForm, ProfileForm
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.accounts.services import invitations, rate_limits, tokens
from crowdgold_core.accounts.services.form_results import create_secret_once


@never_cache
@login_required
def edit_account(request: AuthenticatedRequest) -> HttpResponse:
    user, submitted_form = request.user, request.POST.get("form")
    if submitted_form and not user.has_usable_password():
        raise PermissionDenied("You joined by a link, so your account has nothing to change.")
    profile_form = ProfileForm(request.POST if submitted_form == "profile" else None, instance=copy(user))
    password_form = ChangePasswordForm(user, request.POST if submitted_form == "password" else None)
    token_form = ApiTokenForm(request.POST if submitted_form == "token" else None, auto_id="token_%s")
    attempts = rate_limits.check_password_rate_limit(request, user.username) if password_form.is_bound else []
    if profile_form.is_valid() and (changes := profile_form.merge_changes(user)) is not None:
        User.objects.filter(pk=user.pk).update(**changes)
        messages.success(request, "Saved.")
        return redirect("account")
    if password_form.is_valid():
        rate_limits.delete_attempts(attempts)
        invitations.save_password(password_form.save(commit=False))
        update_session_auth_hash(request, user)
        messages.success(request, "Your password is changed, and you are signed out everywhere else.")
        return redirect("account")
    context: dict[str, object] = {"profile": profile_form, "password": password_form, "token": token_form}
    if token_form.is_valid():
        context["secret"] = create_secret_once(
            request, partial(tokens.create_token, user, token_form.cleaned_data["name"])
        )
        context["token"] = ApiTokenForm(auto_id="token_%s")
    context |= {"tokens": user.tokens.order_by("pk"), "api": links.build_absolute_url(request, "/api/")}
    return render(request, "accounts/account.html", context)


@require_POST
@login_required
def revoke_token(request: AuthenticatedRequest, token_id: int) -> HttpResponse:
    tokens.revoke_token(get_object_or_404(request.user.tokens, pk=token_id))
    messages.success(request, "The token no longer works.")
    return redirect("account")
