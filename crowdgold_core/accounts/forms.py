from typing import Any

from django import forms
from django.contrib.auth import forms as auth_forms
from django.contrib.auth.validators import UnicodeUsernameValidator

from crowdgold_core.accounts.models import ApiToken, OneTimeLink, User
from crowdgold_core.accounts.services import rate_limits
from crowdgold_core.ui.edit_forms import EditFormMixin

PASSWORD_HELP = "At least 8 characters, and not a common password."
ROLE_HELP = "Annotators only annotate. Leads upload corpora and run projects. Admins also manage users and see all."


class SignInForm(auth_forms.AuthenticationForm):
    error_messages = {
        "invalid_login": "Wrong username or password.",
        "inactive": "This account is suspended. Ask an admin to let you sign in again.",
    }

    def clean(self) -> dict[str, Any]:
        assert self.request
        try:
            username = User.normalize_username(self.cleaned_data.get("username", ""))
            attempts = rate_limits.check_password_rate_limit(self.request, username)
        except rate_limits.RateLimitExceeded as error:
            raise forms.ValidationError(str(error), code="throttled") from None
        cleaned_data = super().clean()
        if self.user_cache:
            rate_limits.delete_attempts(attempts)
        return cleaned_data


class NewAccountForm(auth_forms.BaseUserCreationForm):
    username = auth_forms.UsernameField(max_length=150, validators=[UnicodeUsernameValidator()])
    password1, password2 = auth_forms.SetPasswordMixin.create_password_fields(label2="The password again")
    password1.help_text, password2.help_text = PASSWORD_HELP, ""

    class Meta:
        model = User
        fields = ["username"]

    def clean_username(self) -> str:
        return User.normalize_username(self.cleaned_data["username"])


class NewPasswordForm(auth_forms.SetPasswordForm):
    new_password1, new_password2 = auth_forms.SetPasswordMixin.create_password_fields("New password", "The same again")
    new_password1.help_text, new_password2.help_text = PASSWORD_HELP, ""


class ChangePasswordForm(NewPasswordForm, auth_forms.PasswordChangeForm):
    old_password = forms.CharField(
        label="Current password", strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )


class ForgottenPasswordForm(forms.Form):
    email = forms.EmailField(label="Your account's email address")


class ProfileForm(EditFormMixin, forms.ModelForm):
    class Meta:
        model = User
        fields = ["name", "email"]
        help_texts = {"name": "Shown instead of your username.", "email": "Used only to reset your password."}


class ApiTokenForm(forms.ModelForm):
    class Meta:
        model = ApiToken
        fields = ["name"]
        labels = {"name": "What is the token for?"}


class UserInvitationForm(forms.ModelForm):
    role = forms.ChoiceField(choices=User.Role.choices, initial=User.Role.LEAD, help_text=ROLE_HELP)

    class Meta:
        model = OneTimeLink
        fields = ["note", "role"]
        labels = {"note": "Who is it for?"}
        help_texts = {"note": "A reminder for you. They choose their own username."}


class UserAccessForm(EditFormMixin, forms.Form):
    role = forms.ChoiceField(choices=User.Role.choices, help_text=ROLE_HELP)
    is_active = forms.BooleanField(required=False, label="May sign in", help_text="Their work stays either way.")
