module example.com/about-phone

go 1.24
