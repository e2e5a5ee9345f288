"""What the portal and the console share: languages, the layout, forms and the assets."""
