from django import template

from daybook.web.overview.sources import source_rows

register = template.Library()
register.filter(source_rows)
