import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('annotation', '0001_initial'),
    ]

    operations = [
        migrations.AlterField(
            model_name='judgment',
            name='worker',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='judgments', to='annotation.worker'),
        ),
        migrations.AddIndex(
            model_name='judgment',
            index=models.Index(fields=['worker', 'id'], name='judgments_by_worker'),
        ),
    ]
