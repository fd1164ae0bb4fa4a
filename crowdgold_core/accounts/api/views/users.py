from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.response import Response

from crowdgold_core import limits
from crowdgold_core.accounts import links
from crowdgold_core.accounts.models import AuditEvent, User
from crowdgold_core.accounts.permissions import IsAdmin
from crowdgold_core.accounts.services import invitations
from crowdgold_core.accounts.services.users import update_user_access


class UserSerializer(serializers.ModelSerializer):
    class Meta:
        model = User
        fields = ["id", "username", "name", "email", "role", "is_active", "joined"]
        read_only_fields = ["username", "name", "email", "joined"]

    def update(self, user: User, changes: dict[str, Any]) -> User:
        access = {"role": user.role, "is_active": user.is_active} | changes
        update_user_access(self.context["request"].user, user, **access)  # type: ignore[arg-type]
        return user


class UserInvitationSerializer(serializers.Serializer):
    role = serializers.ChoiceField(User.Role.choices, default=User.Role.LEAD)
    note = serializers.CharField(max_length=limits.MAX_NAME_LENGTH, default="", allow_blank=True)


class OneTimeLinkSerializer(serializers.Serializer):
    link = serializers.CharField()


class AuditEventSerializer(serializers.ModelSerializer):
    class Meta:
        model = AuditEvent
        fields = ["id", "time", "actor", "action", "project_id", "details"]


class UserListView(generics.ListAPIView):
    """List all accounts, including those of crowd workers."""

    permission_classes = [IsAdmin]
    queryset = User.objects.all()
    serializer_class = UserSerializer


class UserDetailView(generics.RetrieveUpdateAPIView):
    """Get an account, change its role or suspend it."""

    permission_classes = [IsAdmin]
    queryset = User.objects.all()
    serializer_class = UserSerializer
    http_method_names = ["get", "patch"]


class AuditEventListView(generics.ListAPIView):
    """List the audit events, oldest first."""

    permission_classes = [IsAdmin]
    queryset = AuditEvent.objects.all()
    serializer_class = AuditEventSerializer


@extend_schema(responses=UserSerializer, tags=["users"])
@api_view(["GET"])
def get_current_user(request: Any) -> Response:
    """Get the account that the token or session belongs to."""
    return Response(UserSerializer(request.user).data)


@extend_schema(request=UserInvitationSerializer, responses={201: OneTimeLinkSerializer})
@api_view(["POST"])
@permission_classes([IsAdmin])
def create_invitation(request: Any) -> Response:
    """Create a one-time link that creates an account."""
    serializer = UserInvitationSerializer(data=request.data)
    serializer.is_valid(raise_exception=True)
    return Response(
        {
            "link": links.build_absolute_url(
                request, invitations.create_invitation_link(request.user, **serializer.validated_data)
            )
        },
        201,
    )


@extend_schema(request=None, responses={201: OneTimeLinkSerializer})
@api_view(["POST"])
@permission_classes([IsAdmin])
def create_password_link(request: Any, pk: int) -> Response:
    """Create a one-time link that sets a new password."""
    link = invitations.create_password_link(request.user, get_object_or_404(User, pk=pk))
    return Response({"link": links.build_absolute_url(request, link)}, 201)
