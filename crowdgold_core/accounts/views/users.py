from functools import partial

from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from crowdgold_core.accounts import links
from crowdgold_core.accounts.forms import UserAccessForm, UserInvitationForm
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.permissions import AuthenticatedRequest, admin_required
from crowdgold_core.accounts.services import invitations
from crowdgold_core.accounts.services.form_results import create_secret_once
from crowdgold_core.accounts.services.users import CROWD_USER_FILTER, update_user_access
from crowdgold_core.exceptions import UserError
from crowdgold_core.ui.pagination import paginate_by_key


@never_cache
@admin_required
def list_users(request: AuthenticatedRequest) -> HttpResponse:
    form, link = UserInvitationForm(request.POST or None), ""
    if form.is_valid():
        create_link = partial(invitations.create_invitation_link, request.user, **form.cleaned_data)
        link = links.build_absolute_url(request, create_secret_once(request, create_link))
        form = UserInvitationForm()
    shows_crowd, search_text = request.GET.get("show") == "crowd", request.GET.get("q", "").strip()
    users = User.objects.filter(CROWD_USER_FILTER if shows_crowd else ~CROWD_USER_FILTER)
    if search_text:
        users = users.filter(
            Q(username__icontains=search_text) | Q(name__icontains=search_text) | Q(email__icontains=search_text)
        )
    context = {
        "form": form,
        "link": link,
        "crowd": shows_crowd,
        "words": search_text,
        "page": paginate_by_key(request, users),
        "invitations": invitations.get_valid_links(invitations.Purpose.INVITATION).order_by("pk"),
    }
    return render(request, "accounts/users.html", context)


@require_POST
@admin_required
def revoke_invitation(request: AuthenticatedRequest, link_id: int) -> HttpResponse:
    link = get_object_or_404(invitations.get_valid_links(invitations.Purpose.INVITATION), pk=link_id)
    invitations.revoke_invitation(request.user, link)
    messages.success(request, "That invitation no longer works.")
    return redirect("users")


@never_cache
@admin_required
def edit_user(request: AuthenticatedRequest, user_id: int) -> HttpResponse:
    target_user, link = get_object_or_404(User, pk=user_id), ""
    if "password-link" in request.POST:
        create_link = partial(invitations.create_password_link, request.user, target_user)
        link = links.build_absolute_url(request, create_secret_once(request, create_link))
    initial = {"role": target_user.role, "is_active": target_user.is_active}
    form = UserAccessForm(None if link else request.POST or None, initial=initial)
    if form.is_valid() and (changes := form.merge_changes(target_user)) is not None:
        try:
            role, is_active = changes.get("role", target_user.role), changes.get("is_active", target_user.is_active)
            update_user_access(request.user, target_user, role=role, is_active=is_active)
        except UserError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"Saved the access of {target_user}.")
            return redirect("/" if target_user == request.user and not target_user.is_admin else "users")
    return render(request, "accounts/user.html", {"person": target_user, "form": form, "link": link})
