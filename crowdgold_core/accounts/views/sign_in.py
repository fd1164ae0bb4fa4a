from typing import Any

from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from crowdgold_core.accounts.forms import ForgottenPasswordForm, SignInForm
from crowdgold_core.accounts.services import mail, rate_limits
from crowdgold_core.accounts.services.invitations import needs_setup


class SignInView(LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm
    extra_context = {"needs_setup": needs_setup}

    def form_invalid(self, form: Any) -> HttpResponse:
        status = 429 if form.has_error("__all__", "throttled") else 200
        return self.render_to_response(self.get_context_data(form=form), status=status)


def request_password_reset(request: HttpRequest) -> HttpResponse:
    form = ForgottenPasswordForm(request.POST or None) if mail.can_send_mail() else None
    is_submitted = form is not None and form.is_valid()
    if form and is_submitted:
        rate_limits.check_reset_mail_rate_limit(request, form.cleaned_data["email"])
        mail.send_password_links(form.cleaned_data["email"])
    return render(request, "accounts/forgotten_password.html", {"form": form, "sent": is_submitted})
