from django import template

from briefs.web.overview.coverage import source_rows

register = template.Library()
register.filter(source_rows)
