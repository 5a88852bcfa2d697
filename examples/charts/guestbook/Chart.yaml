apiVersion: v2
name: guestbook
description: A web application whose database is migrated by a hook
version: 1.0.0
appVersion: "1.0"
