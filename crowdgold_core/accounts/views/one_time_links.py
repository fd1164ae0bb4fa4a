from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from crowdgold_core.accounts.forms import NewAccountForm, NewPasswordForm
from crowdgold_core.accounts.services import invitations
from crowdgold_core.accounts.services.invitations import Purpose


@never_cache
def redeem_one_time_link(request: HttpRequest, secret: str, purpose: str) -> HttpResponse:
    """Show the link's form, and redeem the link on a valid POST.

    A GET leaves it valid, since mail scanners and chat previews open links too.
    """
    link = invitations.find_link(purpose, secret)
    if link is None:
        if purpose == Purpose.SETUP and not invitations.needs_setup():
            return redirect("/")
        return render(request, "accounts/spent_link.html", {"detail": invitations.INVALID_LINK_MESSAGE}, status=410)
    data = request.POST or None
    form = NewPasswordForm(link.user, data) if link.user else NewAccountForm(data)
    if not form.is_valid():
        return render(request, "accounts/one_time_link.html", {"link": link, "form": form})
    user = form.save(commit=False)
    invitations.redeem_link(link, user)
    login(request, user)
    return redirect("/")
