from django.contrib import admin
from django.contrib.auth.models import Group, User

from daybook.web.admin.bookmarks import BookmarkAdmin
from daybook.web.admin.people import PersonAdmin, TeamAdmin
from daybook.web.admin.tables import TABLES, ReadOnly
from ledger.models import Bookmark, Team

admin.site.site_header = admin.site.site_title = "Daybook admin"
admin.site.index_title = "Admin"
admin.site.enable_nav_sidebar = False

admin.site.unregister([Group, User])
admin.site.register(User, PersonAdmin)
admin.site.register(Team, TeamAdmin)
admin.site.register(Bookmark, BookmarkAdmin)
admin.site.register(list(TABLES), ReadOnly)
