image: example.com/guestbook:1.0
replicas: 1
